#include "engine/duckdb/store_file_system.h"

#include <cstring>
#pragma GCC visibility push(default)
#include <duckdb/common/file_system.hpp>
#include <duckdb/main/capi/capi_internal.hpp>
#pragma GCC visibility pop

#include "storage/engine_files.h"

namespace reble::duck {
namespace {

using duckdb::FileHandle;
using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

// Readers of text ask for little at a time.
constexpr int64_t kReadAheadBytes = int64_t{4} << 20;

template <typename Work>
auto in_duckdb_terms(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    const duckdb::unordered_map<std::string, std::string> members{
        {kExitMember, std::to_string(std::to_underlying(error.code()))},
        {kHintMember, error.hint()}};
    throw duckdb::IOException(members, error.what());
  }
}

struct StoreFile : FileHandle {
  StoreFile(duckdb::FileSystem& system, const std::string& name, duckdb::FileOpenFlags opened_with,
            EngineFiles& from)
      : FileHandle(system, name, std::move(opened_with)), files(from) {}

  void Close() override {
    if (const auto finishing = std::move(upload)) in_duckdb_terms([&] { finishing->finish(); });
  }

  EngineFiles& files;
  EngineFiles::Status status;
  std::unique_ptr<FileUpload> upload;
  int64_t position = 0;
  std::string ahead;
  int64_t ahead_from = 0;
};

class StoreFileSystem : public duckdb::FileSystem {
 public:
  explicit StoreFileSystem(const ReachedStores& stores) : stores_(stores) {}

  [[nodiscard]] std::string GetName() const override { return "StoreFileSystem"; }
  bool CanHandleFile(const std::string& path) override {
    return ObjectPath::parse(path).has_value();
  }
  // Rather than an extension that a query has loaded.
  bool IsManuallySet() override { return true; }
  bool OnDiskFile(FileHandle& /*handle*/) override { return false; }
  bool CanSeek() override { return true; }

  duckdb::unique_ptr<FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags flags,
                                          Opener /*opener*/) override {
    return in_duckdb_terms([&]() -> duckdb::unique_ptr<FileHandle> {
      EngineFiles& files = files_of(path);
      if (flags.ReturnNullIfNotExists() && !files.exists(path)) return nullptr;
      auto file = duckdb::make_uniq<StoreFile>(*this, path, flags, files);
      if (flags.OpenForWriting()) {
        file->upload = files.create(path);
      } else {
        file->status = files.status(path);
      }
      return file;
    });
  }

  int64_t GetFileSize(FileHandle& handle) override { return of(handle).status.size; }
  duckdb::timestamp_t GetLastModifiedTime(FileHandle& handle) override {
    return duckdb::timestamp_t(of(handle).status.modified_ms * 1000);
  }
  duckdb::FileType GetFileType(FileHandle& /*handle*/) override {
    return duckdb::FileType::FILE_TYPE_REGULAR;
  }

  void Read(FileHandle& handle, void* buffer, int64_t length, idx_t offset) override {
    const std::string bytes = in_duckdb_terms(
        [&] { return of(handle).files.read(handle.path, static_cast<int64_t>(offset), length); });
    std::memcpy(buffer, bytes.data(), bytes.size());
  }

  int64_t Read(FileHandle& handle, void* buffer, int64_t most) override {
    StoreFile& file = of(handle);
    const int64_t left = file.status.size - file.position;
    const int64_t length = std::min(most, left);
    if (length <= 0) return 0;
    if (file.position < file.ahead_from ||
        file.position + length > file.ahead_from + std::ssize(file.ahead)) {
      file.ahead = in_duckdb_terms([&] {
        return file.files.read(file.path, file.position,
                               std::min(left, std::max(length, kReadAheadBytes)));
      });
      file.ahead_from = file.position;
    }
    file.ahead.copy(static_cast<char*>(buffer), length, file.position - file.ahead_from);
    file.position += length;
    return length;
  }

  void Seek(FileHandle& handle, idx_t offset) override {
    of(handle).position = static_cast<int64_t>(offset);
  }
  idx_t SeekPosition(FileHandle& handle) override { return of(handle).position; }

  void Write(FileHandle& handle, void* buffer, int64_t length, idx_t offset) override {
    StoreFile& file = of(handle);
    in_duckdb_terms([&] {
      if (!file.upload || std::cmp_not_equal(offset, file.upload->size()))
        throw Error(file.path + " can be written only from its start to its end");
      file.upload->append({static_cast<const char*>(buffer), static_cast<size_t>(length)});
    });
    file.position = file.status.size = file.upload->size();
  }

  int64_t Write(FileHandle& handle, void* buffer, int64_t length) override {
    Write(handle, buffer, length, of(handle).position);
    return length;
  }

  void FileSync(FileHandle& /*handle*/) override {}
  void AbortFileWrite(FileHandle& handle) override { of(handle).upload.reset(); }

  bool FileExists(const std::string& path, Opener /*opener*/) override {
    return in_duckdb_terms([&] { return files_of(path).exists(path); });
  }

  void RemoveFile(const std::string& path, Opener /*opener*/) override {
    in_duckdb_terms([&] { files_of(path).remove(path); });
  }

  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& pattern,
                                            duckdb::FileOpener* /*opener*/) override {
    const Strings paths = in_duckdb_terms([&] { return files_of(pattern).matching(pattern); });
    return {paths.begin(), paths.end()};
  }

  // A store has no folders to make.
  bool DirectoryExists(const std::string& /*folder*/, Opener /*opener*/) override { return true; }

 private:
  static StoreFile& of(FileHandle& handle) { return static_cast<StoreFile&>(handle); }

  [[nodiscard]] EngineFiles& files_of(const std::string& path) const {
    EngineFiles* files = stores_.at(EngineFiles::is_of_second(path) ? 1 : 0);
    if (files == nullptr)
      throw Error(path + " cannot be read from here", "write the whole path as one string");
    return *files;
  }

  const ReachedStores& stores_;
};

}  // namespace

void install_store_file_system(duckdb_database database, const ReachedStores& stores) {
  reinterpret_cast<duckdb::DatabaseWrapper*>(database)->database->GetFileSystem().RegisterSubSystem(
      duckdb::make_uniq<StoreFileSystem>(stores));
}

}  // namespace reble::duck
