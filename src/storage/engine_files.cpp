#include "storage/engine_files.h"

#include <fnmatch.h>

#include <format>

#include "base/threads.h"

namespace reble {
namespace {

constexpr int64_t kMaxFooterBytes = int64_t{128} << 20;
constexpr std::string_view kWildcards = "*?[";
constexpr std::string_view kSecondMark = "://~reble-second~";

std::string stand_in(char wildcard) {
  return std::format("~reble-{}~", static_cast<int>(wildcard));
}

ObjectPath path_at(const std::string& engine_path) {
  std::string location = replace_all(engine_path, kSecondMark, "://");
  for (const char wildcard : kWildcards)
    location = replace_all(location, stand_in(wildcard), std::string(1, wildcard));
  if (auto path = ObjectPath::parse(location)) return *std::move(path);
  throw Error(location + " is in no object store");
}

// As much as DuckDB reads in the hope of getting the whole footer.
int64_t footer_length(int64_t file_size) {
  return std::clamp<int64_t>(file_size / 256, 32 << 10, 256 << 10);
}

int64_t time_of_file(const HttpResponse& response) {
  return response.time_ms("last-modified").value_or(0);
}

// ** stands for any number of folders.
bool matches(std::span<const std::string> pattern, std::span<const std::string> names) {
  if (pattern.empty() || names.empty()) return pattern.empty() && names.empty();
  if (pattern[0] == "**") {
    return pattern.size() == 1 || matches(pattern.subspan(1), names) ||
           matches(pattern, names.subspan(1));
  }
  return fnmatch(pattern[0].c_str(), names[0].c_str(), 0) == 0 &&
         matches(pattern.subspan(1), names.subspan(1));
}

}  // namespace

std::string EngineFiles::engine_path(const ObjectPath& path) const {
  std::string text = path.text();
  if (is_second_) text.replace(text.find("://"), 3, kSecondMark);
  for (const char wildcard : kWildcards)
    text = replace_all(text, std::string(1, wildcard), stand_in(wildcard));
  return text;
}

bool EngineFiles::is_of_second(std::string_view engine_path) {
  return engine_path.substr(engine_path.find("://")).starts_with(kSecondMark);
}

void EngineFiles::fetch_footers(std::span<const SizedFile> files) {
  std::vector<ObjectRequest> requests;
  {
    const std::scoped_lock lock(mutex_);
    if (footer_bytes_ > kMaxFooterBytes / 2) {
      footers_.clear();
      footer_bytes_ = 0;
    }
    for (const auto& [location, size] : files) {
      const auto path = ObjectPath::parse(location);
      if (!path || footers_.contains(path->text()) || footer_bytes_ > kMaxFooterBytes) continue;
      footer_bytes_ += std::min(size, footer_length(size));
      const int64_t from = std::max<int64_t>(size - footer_length(size), 0);
      requests.push_back({.path = *path, .headers = {{"range", std::format("bytes={}-", from)}}});
    }
  }
  parallel_for(
      requests.size(),
      [&](size_t i) {
        uploads_.await(requests[i].path);
        HttpResponse response = store_.send(requests[i]);
        if (response.status == 416) return;  // The size that we were given is wrong.
        if (!response.ok()) throw store_.explain(requests[i], response);
        const std::string range = property(response.headers, "content-range");
        const int64_t size = parse_number<int64_t>(range.substr(range.find('/') + 1))
                                 .value_or(std::ssize(response.body));
        const Status status{size, time_of_file(response)};
        const std::scoped_lock lock(mutex_);
        footers_[requests[i].path.text()] =
            std::make_shared<const Footer>(status, std::move(response.body));
      },
      kParallelRequests);
}

std::shared_ptr<const EngineFiles::Footer> EngineFiles::footer_of(const ObjectPath& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = footers_.find(path.text());
  return found == footers_.end() ? nullptr : found->second;
}

EngineFiles::Status EngineFiles::status(const std::string& path) {
  const ObjectRequest request{.method = "HEAD", .path = path_at(path)};
  if (const auto footer = footer_of(request.path)) return footer->status;
  uploads_.await(request.path);
  const HttpResponse response = store_.require(request);
  const auto size = parse_number<int64_t>(property(response.headers, "content-length"));
  if (!size)
    throw Error(std::format("cannot read {}: the store gives no size", request.path.text()));
  return {*size, time_of_file(response)};
}

bool EngineFiles::exists(const std::string& path) {
  const ObjectRequest request{.method = "HEAD", .path = path_at(path)};
  if (const auto is_sent = uploads_.has_sent(request.path)) return *is_sent;
  if (footer_of(request.path)) return true;
  const HttpResponse response = store_.send(request);
  if (!response.ok() && response.status != 404) throw store_.explain(request, response);
  return response.ok();
}

std::string EngineFiles::read(const std::string& path, int64_t offset, int64_t length) {
  const ObjectPath file = path_at(path);
  const auto footer = footer_of(file);
  const int64_t held_from = footer ? footer->status.size - std::ssize(footer->bytes) : INT64_MAX;
  std::string bytes = offset >= held_from && offset <= footer->status.size
                          ? footer->bytes.substr(offset - held_from, length)
                          : store_.read_range(file, offset, length);
  if (std::ssize(bytes) != length)
    throw Error(std::format("cannot read {}: it is cut short", file.text()));
  return bytes;
}

std::unique_ptr<FileUpload> EngineFiles::create(const std::string& path) {
  return std::make_unique<FileUpload>(store_, uploads_, path_at(path));
}

void EngineFiles::remove(const std::string& path) {
  const ObjectPath file = path_at(path);
  uploads_.abandon(file);
  const HttpResponse response = store_.remove(file);
  if (!response.ok() && response.status != 404)
    throw store_.explain({.method = "DELETE", .path = file}, response);
}

Strings EngineFiles::matching(const std::string& pattern) {
  const size_t wildcard = pattern.find_first_of(kWildcards);
  if (wildcard == std::string::npos) return {pattern};
  const Strings wanted = split(path_at(pattern).key, '/');
  Strings paths;
  for (const ListedFile& file :
       store_.list(path_at(pattern.substr(0, pattern.rfind('/', wildcard) + 1)))) {
    const ObjectPath path = path_at(file.location);
    if (!path.key.ends_with('/') && matches(wanted, split(path.key, '/')))
      paths.push_back(engine_path(path));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace reble
