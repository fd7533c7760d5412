#include "catalog/sqlite.h"

#include <sqlite3.h>

#include <format>

#include "base/error.h"
#include "base/threads.h"

namespace reble {
namespace {

constexpr int kLockPollMs = 2;
constexpr int kLockWaitMs = 60'000;

int wait_for_lock(void* /*context*/, int tries) {
  if (tries * kLockPollMs > kLockWaitMs || interrupt_requested()) return 0;
  sqlite3_sleep(kLockPollMs);
  return 1;
}

}  // namespace

Sqlite::Sqlite(std::string path) : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
  if (sqlite3_open(path_.c_str(), std::out_ptr(handle_)) != SQLITE_OK) fail();
  sqlite3_busy_handler(handle_.get(), wait_for_lock, nullptr);
}

std::vector<Strings> Sqlite::query(const std::string& sql, const Strings& parameters) {
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(nullptr, sqlite3_finalize);
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, std::out_ptr(statement), nullptr) !=
      SQLITE_OK) {
    fail();
  }
  int position = 0;
  for (const std::string& parameter : parameters) {
    sqlite3_bind_text(statement.get(), ++position, parameter.data(),
                      static_cast<int>(parameter.size()), nullptr);
  }
  std::vector<Strings> rows;
  for (int status = 0; (status = sqlite3_step(statement.get())) != SQLITE_DONE;) {
    if (status != SQLITE_ROW) fail();
    Strings& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
      const auto* text =
          reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
      row.emplace_back(text == nullptr ? "" : text);
    }
  }
  return rows;
}

int Sqlite::changed_rows() const { return sqlite3_changes(handle_.get()); }

void Sqlite::roll_back() noexcept {
  sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Sqlite::fail() const {
  throw_if_interrupted();
  throw Error(Exit::Usage, std::format("catalog {}: {}", path_, sqlite3_errmsg(handle_.get())),
              "check warehouse.catalog.uri in reble.yml, and the file's permissions");
}

}  // namespace reble
