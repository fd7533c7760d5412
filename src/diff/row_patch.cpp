#include "diff/row_patch.h"

#include <format>
#include <ranges>

#include "engine/duckdb/conform.h"
#include "engine/duckdb/sql_text.h"
#include "engine/variant_nulls.h"

// In this SQL every table's columns are c0, c1, …. The rows to add are given in __reble_in, and
// those to take away in __reble_out. Less those that are in both, they are __reble_plus and
// __reble_minus.
namespace reble {
namespace {

constexpr int64_t kMaxListedValues = 50;

std::vector<size_t> key_positions(const Fields& columns, const Strings& key) {
  std::vector<size_t> positions;
  for (const std::string& name : key) {
    const Field* column = find_named(columns, name);
    if (column == nullptr)
      throw RepeatedKey(std::format("the key {} is not a column", name), "correct '-- key:'");
    positions.push_back(column - columns.data());
  }
  return positions;
}

std::string for_each_column(const std::vector<size_t>& columns, std::string_view pattern,
                            std::string_view separator = ", ") {
  Strings parts;
  for (const size_t column : columns)
    parts.push_back(replace_all(pattern, "#", std::to_string(column)));
  return join(parts, separator);
}

std::string same_values(const std::vector<size_t>& columns) {
  return for_each_column(columns, "t.c# IS NOT DISTINCT FROM o.c#", " AND ");
}

// Literals, which unlike a join are pushed through aggregates and windows down to the files.
std::string bounds(DuckDbSession& session, const Fields& columns, const std::string& other,
                   size_t column) {
  const Type& type = columns[column].type;
  // The text of an instant lacks the seconds of its zone's offset, which old times have.
  const bool may_have_zone = !session.engine().options().settings_that_shape_rows().empty();
  if (type.kind > Kind::Unknown || type.floating() ||
      (type.kind == Kind::TimestampTz && may_have_zone))
    return "true";
  const Json found =
      session.rows(std::format("SELECT count(*) = count(c{0}), count(c{0}), CAST(min(c{0}) AS "
                               "VARCHAR), CAST(max(c{0}) AS VARCHAR) FROM {1}",
                               column, other))[0];
  if (found[0] == false || found[1] == 0) return "true";
  const auto literal = [&](const Json& text) {
    return sql::cast(sql::text(text.get<std::string>()), type);
  };
  std::string condition =
      std::format("t.c{} BETWEEN {} AND {}", column, literal(found[2]), literal(found[3]));
  if (found[1] > kMaxListedValues) return condition;
  Strings values;
  for (const Json& row :
       session.rows(std::format("SELECT DISTINCT CAST(c{} AS VARCHAR) FROM {}", column, other)))
    values.push_back(literal(row[0]));
  return std::format("{} AND t.c{} IN ({})", condition, column, join(values));
}

// "SEMI JOIN … WHERE …" for the rows `t` that agree with a row of `other` in these columns.
std::string agreeing(DuckDbSession& session, const Fields& all, const std::string& other,
                     const std::vector<size_t>& columns) {
  Strings conditions;
  for (const size_t column : columns) conditions.push_back(bounds(session, all, other, column));
  return std::format("SEMI JOIN {} AS o ON {} WHERE {}", other, same_values(columns),
                     join(conditions, " AND "));
}

}  // namespace

void refuse_repeats(EngineSession& session, const std::string& rows, const Fields& columns,
                    const std::vector<size_t>& key) {
  const auto found =
      session.rows(std::format("SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) > 1 LIMIT 1",
                               for_each_column(key, "c#"), rows));
  if (found.empty()) return;
  Strings values;
  for (const auto& [column, value] : std::views::zip(key, found[0]))
    values.push_back(std::format("{} = {}", columns[column].name, dump_json(value)));
  throw RepeatedKey("duplicate key: more than one row has " + join(values),
                    "the model's key must be unique; correct '-- key:' or the query");
}

void check_key_is_unique(EngineSession& session, const Scan& scan, const Strings& key) {
  const Fields& columns = scan.state.schema().fields;
  session.bind_written("__reble_written", scan);
  refuse_repeats(session,
                 std::format("__reble_written AS t({})", sql::numbered("c", columns.size())),
                 columns, key_positions(columns, key));
}

void check_added_keys(DuckDbSession& session, const Scan& files, const std::string& added,
                      const Strings& key) {
  const Fields& columns = files.state.schema().fields;
  const std::vector<size_t> positions = key_positions(columns, key);
  session.keep("__reble_keys",
               std::format("SELECT {} FROM ({})", for_each_column(positions, "c#"), added),
               positions.size());
  session.bind({"__reble_written"}, files);
  refuse_repeats(
      session,
      std::format("(FROM __reble_written AS t({}) {})", sql::numbered("c", columns.size()),
                  agreeing(session, columns, "__reble_keys", positions)),
      columns, positions);
}

RowPatch::RowPatch(DuckDbSession& session, const TableState& table, const WriteTarget& target,
                   const Strings& key)
    : session_(session),
      target_(target),
      columns_(target.schema.fields),
      key_(key_positions(columns_, key)),
      scan_(plan_scan(session.storage(), table)) {
  std::string file_column = "file";
  while (find_named(columns_, file_column) != nullptr) file_column += "_";
  session_.bind({"__reble_table"}, scan_, file_column);
}

std::string RowPatch::conformed(const Relation& rows) const {
  return std::format("({}) AS t({})", duck::conforming_select(rows, target_.schema),
                     sql::numbered("c", columns_.size()));
}

void RowPatch::keep(const std::string& name, const std::string& select) {
  session_.keep(name, select, columns_.size());
}

std::string RowPatch::table_rows() const {
  return std::format("__reble_table AS t({}{})", sql::numbered("c", columns_.size()),
                     scan_.tasks.empty() ? "" : ", file");
}

int64_t RowPatch::clear_groups(const Relation& rows, const std::vector<size_t>& columns) {
  session_.rows(std::format("CREATE TEMP TABLE __reble_groups AS SELECT DISTINCT {} FROM {}",
                            for_each_column(columns, "c#"), conformed(rows)));
  in_groups_ = agreeing(session_, columns_, "__reble_groups", columns);
  keep("__reble_out", std::format("SELECT {} FROM {} {}", sql::numbered("t.c", columns_.size()),
                                  table_rows(), in_groups_));
  return session_.rows("SELECT count(*) FROM __reble_groups")[0][0];
}

void RowPatch::add(const Relation& rows) {
  keep("__reble_in", std::format("FROM {} {}", conformed(rows), in_groups_));
}

int64_t RowPatch::count_taken(std::optional<size_t> column) {
  return session_.rows(std::format("SELECT count({}) FROM __reble_out",
                                   column ? std::format("c{}", *column) : "*"))[0][0];
}

void RowPatch::allow_repeats_in_taken() {
  takes_repeats_ =
      !session_
           .rows(std::format("SELECT 1 FROM __reble_out GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                             for_each_column(key_, "c#")))
           .empty();
}

void RowPatch::cancel_out() {
  // Rows go by their key, so one of two with the same key could not stay. Variants that
  // differ, such as 1 and 1.0, would cancel out.
  if (takes_repeats_ || holds_kind(columns_, Kind::Variant)) {
    session_.create_view({"__reble_plus"}, "FROM __reble_in");
    session_.create_view({"__reble_minus"}, "FROM __reble_out");
    return;
  }
  const std::string all = sql::numbered("c", columns_.size());
  // As text, 0.0 and -0.0 differ.
  std::string exact = all;
  for (const auto& [position, column] : std::views::enumerate(columns_)) {
    bool has_float = false;
    for_each_field({column}, [&](const Field& part) { has_float |= part.type.floating(); });
    if (has_float) exact += std::format(", CAST(c{} AS VARCHAR)", position);
  }
  const auto less = [&](const char* first, const char* second) {
    return std::format("SELECT {0} FROM (SELECT {1} FROM {2} EXCEPT ALL SELECT {1} FROM {3})", all,
                       exact, first, second);
  };
  keep("__reble_plus", less("__reble_in", "__reble_out"));
  keep("__reble_minus", less("__reble_out", "__reble_in"));
}

std::vector<ScanTask> RowPatch::files_losing_rows() {
  int64_t missing = session_.rows("SELECT count(*) FROM __reble_minus")[0][0];
  std::vector<ScanTask> tasks;
  if (missing != 0 && !scan_.tasks.empty()) {
    for (const Json& row : session_.rows(
             std::format("SELECT t.file, count(*) FROM {} {} GROUP BY 1 ORDER BY 1", table_rows(),
                         agreeing(session_, columns_, "__reble_minus", key_)))) {
      tasks.push_back(scan_.tasks.at(row[0].get<size_t>()));
      missing -= row[1].get<int64_t>();
    }
  }
  if (missing != 0) throw Error("the table lacks rows that its inputs should have given it");
  return tasks;
}

FilePatch RowPatch::write() {
  const std::string all = sql::numbered("c", columns_.size());
  cancel_out();
  const Scan touched{scan_.state, files_losing_rows(), scan_.deletes};
  const std::string staying = "ANTI JOIN __reble_minus AS o ON " + same_values(key_);
  const bool adds = session_.rows("SELECT count(*) FROM __reble_plus")[0][0] != 0;
  if (!adds && touched.tasks.empty()) return {};
  if (adds) {
    refuse_repeats(
        session_,
        std::format(
            "(SELECT {0} FROM __reble_plus UNION ALL FROM (SELECT {1} FROM {2} {3}) AS t {4})",
            for_each_column(key_, "c#"), for_each_column(key_, "t.c#"), table_rows(),
            agreeing(session_, columns_, "__reble_plus", key_), staying),
        columns_, key_);
  }
  refuse_variant_nulls(session_, session_.storage(), touched);
  session_.bind({"__reble_touched"}, touched);
  const Relation rows{
      std::format(
          "(FROM __reble_touched AS t({0}) {1} UNION ALL SELECT {0} FROM __reble_plus) AS q({0})",
          all, staying),
      columns_};
  FilePatch patch{.added = write_data_files(session_, rows, target_)};
  for (const ScanTask& task : touched.tasks) patch.removed.insert(task.file.path);
  return patch;
}

}  // namespace reble
