#include <sqlite3.h>

#include <cerrno>
#include <format>
#include <map>

#include "base/threads.h"
#include "catalog/sql/sql_database.h"

namespace reble {
namespace {

constexpr int kLockPollMs = 2;
constexpr int kLockWaitMs = 60'000;
constexpr size_t kMostPreparedStatements = 64;

int wait_for_lock(void* /*context*/, int tries) {
  if (tries * kLockPollMs > kLockWaitMs || interrupt_requested()) return 0;
  sqlite3_sleep(kLockPollMs);
  return 1;
}

class Sqlite : public SqlDatabase {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
    if (sqlite3_open(path_.c_str(), std::out_ptr(handle_)) != SQLITE_OK) fail();
    sqlite3_busy_handler(handle_.get(), wait_for_lock, nullptr);
  }

  SqlResult query(const std::string& sql, const Strings& parameters) override {
    // One that is not reset would keep the file locked.
    const Statement statement(prepared(sql), [](sqlite3_stmt* used) {
      sqlite3_reset(used);
      return sqlite3_clear_bindings(used);
    });
    int position = 0;
    for (const std::string& parameter : parameters)
      sqlite3_bind_text(statement.get(), ++position, parameter.data(),
                        static_cast<int>(parameter.size()), nullptr);
    SqlResult result;
    for (int status = 0; (status = sqlite3_step(statement.get())) != SQLITE_DONE;) {
      if (status != SQLITE_ROW) fail();
      Strings& row = result.rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
        const auto* text =
            reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
        row.emplace_back(text == nullptr ? "" : text);
      }
    }
    for (int column = 0; column < sqlite3_column_count(statement.get()); ++column)
      result.columns.emplace_back(sqlite3_column_name(statement.get(), column));
    result.changed_rows = sqlite3_changes(handle_.get());
    return result;
  }

  // This takes the one write lock, so no row needs one of its own.
  void begin() override { query("BEGIN IMMEDIATE", {}); }
  [[nodiscard]] std::string_view locking_clause() const override { return {}; }
  void roll_back() noexcept override {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // A run repeats a few statements, and preparing one takes longer than running it.
  sqlite3_stmt* prepared(const std::string& sql) {
    if (const auto known = statements_.find(sql); known != statements_.end())
      return known->second.get();
    Statement statement(nullptr, sqlite3_finalize);
    if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, std::out_ptr(statement), nullptr) !=
        SQLITE_OK)
      fail();
    if (statements_.size() == kMostPreparedStatements) statements_.clear();
    return statements_.emplace(sql, std::move(statement)).first->second.get();
  }

  [[noreturn]] void fail() const {
    throw_if_interrupted();
    const std::string reason = sqlite3_errmsg(handle_.get());
    throw SqlFailure(reason.starts_with("no such table") ? SqlFailure::Cause::NoSuchTable
                                                         : SqlFailure::Cause::Other,
                     std::format("catalog {}: {}", path_, reason), advice());
  }

  [[nodiscard]] const char* advice() const {
    const int code = sqlite3_errcode(handle_.get());
    const int cause = sqlite3_system_errno(handle_.get());
    if (code == SQLITE_FULL || code == SQLITE_IOERR ||
        (code == SQLITE_CANTOPEN && (cause == ENOSPC || cause == EDQUOT)))
      return "see that its disk has room, then run the command again";
    if (code == SQLITE_READONLY) return "this command needs to write to that file and its folder";
    return "check warehouse.catalog.uri in reble.yml, the file's permissions and the disk's room";
  }

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, Statement> statements_;
};

}  // namespace

std::unique_ptr<SqlDatabase> open_sqlite(const std::string& path) {
  return std::make_unique<Sqlite>(path);
}

}  // namespace reble
