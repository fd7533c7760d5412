#include "support.h"

#include <format>
#include <ranges>

#include "base/ids.h"
#include "engine/data_writer.h"
#include "engine/query_result.h"
#include "iceberg/schema_evolution.h"

namespace reble::test {
namespace {

class ErrorMatcher {
 public:
  using is_gtest_matcher = void;

  ErrorMatcher(Exit code, std::string text) : code_(code), text_(std::move(text)) {}

  bool MatchAndExplain(const Error& error, testing::MatchResultListener* listener) const {
    *listener << "which gives exit " << static_cast<int>(error.code()) << ": " << error.what();
    return error.code() == code_ && std::string_view(error.what()).contains(text_);
  }

  bool MatchAndExplain(const std::function<void()>& work,
                       testing::MatchResultListener* listener) const {
    try {
      work();
    } catch (const Error& error) {
      return MatchAndExplain(error, listener);
    }
    *listener << "which does not fail";
    return false;
  }

  void DescribeTo(std::ostream* out) const {
    *out << "gives exit " << static_cast<int>(code_) << " and a message with '" << text_ << "'";
  }

  void DescribeNegationTo(std::ostream* out) const { DescribeTo(&(*out << "never ")); }

 private:
  Exit code_;
  std::string text_;
};

std::string cell_text(const Json& value) {
  if (value.is_null()) return "NULL";
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

}  // namespace

testing::Matcher<const std::function<void()>&> fails(Exit code, const std::string& text) {
  return ErrorMatcher(code, text);
}

testing::Matcher<const Error&> is_error(Exit code, const std::string& text) {
  return ErrorMatcher(code, text);
}

TempFolder::TempFolder() : path_(fs::temp_directory_path() / ("reble-test-" + random_hex(12))) {
  make_folder(path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Strings TempFolder::files() const {
  Strings files;
  for (const auto& entry : fs::recursive_directory_iterator(path_)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Engine& shared_engine() {
  static const TempFolder spill;
  // Never destroyed: DuckDB's own static objects are made later, and so would go first.
  static Engine& engine =
      *new Engine({.temp_directory = spill.path(), .file_search_path = spill.path()});
  return engine;
}

Catalog& ForwardingCatalog::enter() {
  if (before_each_call) before_each_call();
  return inner_;
}

std::vector<TableName> ForwardingCatalog::list_tables() { return enter().list_tables(); }

std::vector<TablePtr> ForwardingCatalog::load_tables(std::span<const TableName> names) {
  Catalog& inner = enter();
  return on_load_tables ? on_load_tables(names) : inner.load_tables(names);
}

CommitResult ForwardingCatalog::commit(const Changes& changes) {
  Catalog& inner = enter();
  ++commit_calls;
  return on_commit ? on_commit(changes) : inner.commit(changes);
}

bool ForwardingCatalog::drop_table(const Table& table) {
  Catalog& inner = enter();
  return on_drop_table ? on_drop_table(table) : inner.drop_table(table);
}

void ForwardingCatalog::rename_table(const TableName& from, const TableName& to) {
  enter().rename_table(from, to);
}

void ForwardingCatalog::register_table(const TableName& name,
                                       const std::string& metadata_location) {
  enter().register_table(name, metadata_location);
}

void ForwardingCatalog::ensure_namespace(const std::string& space) {
  enter().ensure_namespace(space);
}

std::string ForwardingCatalog::location_for(const TableName& name) {
  return enter().location_for(name);
}

TableName table_name(std::string_view text) {
  const size_t dot = text.rfind('.');
  if (dot == std::string_view::npos) return {"default", std::string(text)};
  return {std::string(text.substr(0, dot)), std::string(text.substr(dot + 1))};
}

TestWarehouse::TestWarehouse()
    : real_catalog({.name = "test",
                    .database = folder.path() / "catalog.db",
                    .warehouse = folder.path() / "warehouse"},
                   storage, clock) {}

void TestWarehouse::create_empty(std::string_view name, const std::string& query) {
  DuckDbSession session(engine, storage);
  const Schema schema = assign_field_ids(session.stage({.sql = query}).columns, {}, 0);
  commit_with_retry(direct(), [&](Transaction& transaction) {
    transaction.create(table_name(name), {.schema = schema});
  });
}

TableState TestWarehouse::write(std::string_view name, const std::string& query,
                                ParentFiles parent_files, const Properties& summary) {
  if (!table(name)) create_empty(name, query);
  const TableState before = state(name);
  DuckDbSession session(engine, storage);
  session.bind({"this_table"}, plan_scan(storage, before));
  const auto files = write_data_files(session, session.stage({.sql = query}),
                                      {before.table->metadata, before.schema()});
  commit_with_retry(direct(), [&](Transaction& transaction) {
    const TablePtr now = table(name);
    const Snapshot head = transaction.add_snapshot(*now, {.parent_id = now->metadata.head(kMain),
                                                          .parent_files = parent_files,
                                                          .files = files,
                                                          .schema_id = before.schema_id});
    auto& added = std::get<AddSnapshot>(transaction.change(*now).updates.back());
    for (const auto& [key, value] : summary) added.snapshot.summary[key] = value;
    transaction.move_branch(*now, kMain, head.id);
  });
  return state(name);
}

TableState TestWarehouse::append(std::string_view name, const std::string& query) {
  return write(name, query, ParentFiles::Keep);
}

TableState TestWarehouse::overwrite(std::string_view name, const std::string& query) {
  return write(name, query, ParentFiles::Drop);
}

TableState TestWarehouse::compact(std::string_view name) {
  return write(name, "from this_table", ParentFiles::Drop, {{"operation", "replace"}});
}

void TestWarehouse::update(std::string_view name, const std::vector<Update>& updates) {
  commit_with_retry(direct(), [&](Transaction& transaction) {
    transaction.change(*table(name)).updates = updates;
  });
}

TableState TestWarehouse::state(std::string_view name, std::string_view ref) {
  const TablePtr found = table(name);
  if (!found) throw Error(std::format("the test's warehouse has no table {}", name));
  return TableState::at_ref(found, ref);
}

Strings TestWarehouse::rows(const TableState& state) {
  DuckDbSession session(engine, storage);
  session.bind({"t"}, plan_scan(storage, state));
  Strings rows;
  for (const Json& row : fetch_rows(session, session.stage({.sql = "from t"}), std::nullopt)) {
    Strings cells;
    for (const Json& value : row) cells.push_back(cell_text(value));
    rows.push_back(join(cells));
  }
  std::ranges::sort(rows);
  return rows;
}

Strings TestWarehouse::rows(std::string_view name, std::string_view ref) {
  return rows(state(name, ref));
}

Strings TestWarehouse::columns(std::string_view name, std::string_view ref) {
  const TableState at_ref = state(name, ref);
  Strings names;
  for (const Field& field : at_ref.schema().fields) names.push_back(field.name);
  return names;
}

Strings TestWarehouse::refs(std::string_view name) {
  const TableState main = state(name);
  return main.table->metadata.refs | std::views::keys | std::ranges::to<Strings>();
}

std::vector<int64_t> TestWarehouse::history(std::string_view name) {
  const TableState main = state(name);
  std::vector<int64_t> ids;
  for (const Snapshot* snapshot = main.snapshot(); snapshot != nullptr;
       snapshot = main.table->metadata.snapshot(snapshot->parent_id)) {
    ids.push_back(snapshot->id);
  }
  return ids;
}

}  // namespace reble::test
