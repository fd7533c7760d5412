#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/engine_session.h"

namespace reble {

namespace duck {
class Connection;
}

// A session on DuckDB, which can also bind single files and call our own functions.
class DuckDbSession : public EngineSession {
 public:
  DuckDbSession(Engine& engine, Storage& storage);
  DuckDbSession(const DuckDbSession&) = delete;
  DuckDbSession& operator=(const DuckDbSession&) = delete;
  ~DuckDbSession() override;

  // Makes a name of one to three parts stand for a scan, or for no rows. Where the scan has tasks,
  // `file_column` names a further column, with the position of each row's file among them.
  void bind(const Strings& name, const Scan& scan, std::string_view file_column = {});
  int64_t bind_table(const Strings& name, const TableState& state, const Filter& filter) override;
  void bind_written(const std::string& name, const Scan& files) override { bind({name}, files); }
  // For the rows of all these scans, which have one schema.
  void bind_union(const Strings& name, std::span<const Scan> scans,
                  std::string_view file_column = {});
  // For a table of another catalog.
  void bind_from(Storage& storage, const Strings& name, const Scan& scan);
  // For SQL of our own.
  void create_view(const Strings& name, const std::string& select);
  void bind_empty(const Strings& name, const Fields& columns) override;
  // The filter, if files may be passed over by it.
  [[nodiscard]] Filter pruning(const Filter& filter) const;
  // From here on text compares by its bytes and sorts upwards, whatever the project's settings say.
  void compare_exactly();
  // From here on the engine opens no file but those of the bound scans.
  void confine();

  Relation stage(const UserQuery& query) override;
  [[nodiscard]] const SqlFlavour& flavour() const override;
  std::vector<Json> rows(const std::string& sql) override;
  void keep(const std::string& name, const std::string& select, size_t width) override;
  std::shared_ptr<RowTally> tally(const std::string& condition, int64_t limit) override;
  std::vector<DataFile> write(const Relation& source, const WriteTarget& target) override;

  Fields describe(const std::string& sql);
  [[nodiscard]] duck::Connection& connection() const { return *connection_; }
  [[nodiscard]] Storage& storage() const { return storage_; }
  [[nodiscard]] Engine& engine() const { return engine_; }

 private:
  void attach(const std::string& database);
  template <typename Work>
  auto locating_errors(size_t query_offset, Work work);

  Engine& engine_;
  Storage& storage_;
  std::unique_lock<std::mutex> attach_lock_;
  std::unique_ptr<duck::Connection> connection_;
  std::string own_database_;
  Strings attached_;
  Strings data_paths_;
  bool is_confined_ = false;
  UserQuery staged_;
  Fields staged_columns_;
};

}  // namespace reble
