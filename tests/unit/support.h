#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>

#include "base/files.h"
#include "catalog/sql/sql_catalog.h"
#include "catalog/transaction.h"
#include "engine/engine.h"
#include "storage/local_storage.h"

namespace reble::test {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Matches a callable that throws Error with this exit code and this text within its message:
//   EXPECT_THAT([&] { parse(text); }, fails(Exit::BadModel, "a.sql:2"));
testing::Matcher<const std::function<void()>&> fails(Exit code, const std::string& text = {});
// The same for an Error that was returned.
testing::Matcher<const Error&> is_error(Exit code, const std::string& text = {});

// A fresh folder that is deleted with all that it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }
  // Every file at any depth, sorted.
  [[nodiscard]] Strings files() const;

 private:
  fs::path path_;
};

// One for all tests, since DuckDB is slow to open. A test that confines it needs its own.
Engine& shared_engine();

// Passes each call on to `inner`, unless the test has set that call's override.
class ForwardingCatalog : public Catalog {
 public:
  explicit ForwardingCatalog(Catalog& inner) : inner_(inner) {}

  std::vector<TableName> list_tables() override;
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  std::vector<TableName> list_views(const std::string& space) override {
    return inner_.list_views(space);
  }
  std::shared_ptr<const View> load_view(const TableName& name) override {
    return inner_.load_view(name);
  }
  CommitResult commit(const Changes& changes) override;
  bool drop_table(const Table& table) override;
  bool has_transactions() override { return transactions; }
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;
  void ensure_namespace(const std::string& space) override;
  std::string location_for(const TableName& name) override;

  std::function<void()> before_each_call;
  std::function<std::vector<TablePtr>(std::span<const TableName>)> on_load_tables;
  std::function<CommitResult(const Changes&)> on_commit;
  std::function<bool(const Table&)> on_drop_table;
  std::atomic<int> commit_calls = 0;
  bool transactions = true;

 private:
  Catalog& enter();

  Catalog& inner_;
};

// "orders" is in the default namespace, "raw.orders" in raw.
TableName table_name(std::string_view text);

// A SQLite catalog and its files in a temporary folder. The code under test reaches it through
// `catalog`. The methods stand for another tool, and so bypass that wrapper and its overrides.
class TestWarehouse {
 public:
  static constexpr int64_t kStartMs = 1'750'000'000'000;

  TestWarehouse();

  [[nodiscard]] Warehouse warehouse() { return {catalog, storage, clock}; }
  [[nodiscard]] Warehouse direct() { return {real_catalog, storage, clock}; }
  void advance_days(int64_t days) { now_ms += days * kMillisPerDay; }

  // Each commits the query's rows to main and returns the new state. A missing table is created
  // with the query's columns; an existing one takes them by position.
  TableState append(std::string_view name, const std::string& query);
  TableState overwrite(std::string_view name, const std::string& query);
  // Rewrites main's rows into new files, as a snapshot whose operation is "replace".
  TableState compact(std::string_view name);
  // A table with the query's columns and no snapshot.
  void create_empty(std::string_view name, const std::string& query);
  void update(std::string_view name, const std::vector<Update>& updates);

  // Null when there is no such table.
  TablePtr table(std::string_view name) { return real_catalog.load_table(table_name(name)); }
  TableState state(std::string_view name, std::string_view ref = kMain);
  // Sorted as text, each in the form "1, oslo, NULL, [1,2]".
  Strings rows(const TableState& state);
  Strings rows(std::string_view name, std::string_view ref = kMain);
  Strings columns(std::string_view name, std::string_view ref = kMain);
  Strings refs(std::string_view name);
  // Main's snapshots, newest first.
  std::vector<int64_t> history(std::string_view name);

  TempFolder folder;
  std::atomic<int64_t> now_ms = kStartMs;
  Clock clock = [this] { return now_ms.load(); };
  LocalStorage storage;
  SqlCatalog real_catalog;
  ForwardingCatalog catalog{real_catalog};
  Engine& engine = shared_engine();

 private:
  TableState write(std::string_view name, const std::string& query, ParentFiles parent_files,
                   const Properties& summary = {});
};

}  // namespace reble::test
