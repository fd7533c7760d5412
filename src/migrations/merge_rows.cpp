#include <format>
#include <ranges>

#include "base/printable.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/row_lineage.h"
#include "migrations/apply.h"
#include "migrations/row_values.h"

// The source is read once, and what becomes of each row is decided once and kept. So no row is lost
// or doubled by a query or a condition that would not give the same again.
namespace reble {
namespace {

constexpr size_t kShownSourceRow = 200;

class RowMerge {
 public:
  RowMerge(Draft& draft, DraftTable& table, const MergeRows& merge)
      : draft_(draft),
        table_(table),
        merge_(merge),
        writer_(draft, table),
        session_(writer_.session()),
        schema_(table.schema()),
        rewritten_(with_row_lineage(TableState::at_ref(table.settled(), kMain))),
        alias_(sql::name(merge.alias)),
        target_(std::format("{} AS {}", kTargetRows, alias_)),
        source_("__reble_source AS " + sql::name(merge.source_alias)) {}

  void run() {
    refuse_own_names(schema_.fields);
    table_.rely_on(kMain);
    const TableState placed =
        with_metadata_columns(rewritten_, {{kPositionFieldId, "__reble_position"}});
    bind_no_target(placed);
    keep_source();
    check(merge_.condition, Rows::Matched);
    // These are made first, so that a mistake in one is found before the target is read.
    Strings parts{kept_rows()};
    for (const auto& [number, clause] : std::views::enumerate(merge_.clauses)) {
      if (!clause.condition.empty()) check(clause.condition, clause.rows);
      if (clause.deletes) continue;
      parts.push_back(clause.rows == Rows::OnlyInSource ? inserted_rows(clause, number)
                                                        : updated_rows(clause, number));
    }
    table_.row_changes.push_back(description());

    Scan scan = writer_.reads_rows() ? plan_scan(session_.storage(), placed) : Scan{placed};
    if (!scan.tasks.empty()) session_.bind({kTargetRows}, scan, kTargetFile);
    decide();
    std::set<std::string> replaced;
    if (session_.rows("SELECT 1 FROM __reble_edits LIMIT 1").empty()) {
      bind_no_target(placed);
    } else {
      replaced = writer_.narrow_target(
          std::move(scan), "SELECT DISTINCT __reble_first_file FROM __reble_edits", kTargetFile);
    }
    if (!writer_.reads_rows() && !only_inserts()) replaced = {kAnyFile};
    const std::string select = "(" + join(parts, ") UNION ALL (") + ")";
    table_.row_sql.push_back(select);
    writer_.write(select, rewritten_.schema(), std::move(replaced));
  }

 private:
  using Rows = MergeClause::Rows;

  [[nodiscard]] bool has(Rows rows) const {
    return std::ranges::contains(merge_.clauses, rows, &MergeClause::rows);
  }
  [[nodiscard]] bool only_inserts() const {
    return !has(Rows::Matched) && !has(Rows::OnlyInTarget);
  }

  [[nodiscard]] std::string description() const {
    if (only_inserts()) return "insert rows that have no match on " + merge_.condition;
    std::set<std::string> verbs;
    for (const MergeClause& clause : merge_.clauses) {
      const char* change = clause.deletes ? "delete" : "update";
      verbs.insert(clause.rows == Rows::OnlyInSource ? "insert" : change);
    }
    return std::format("merge rows on {}: {}", merge_.condition, join(verbs));
  }

  void bind_no_target(const TableState& placed) {
    Fields columns = placed.schema().fields;
    columns.push_back({.name = kTargetFile, .type = {.kind = Kind::Long}});
    session_.bind_empty({kTargetRows}, columns);
  }

  void keep_source() {
    std::string query = merge_.source_query;
    if (query.empty())
      query = "SELECT * FROM " + join(merge_.source_table | std::views::transform(sql::name), ".");
    table_.row_sql.push_back(query + join(merge_.source_columns));
    source_columns_ = session_.describe(query = writer_.bind_inputs(query));
    if (merge_.source_columns.size() > source_columns_.size())
      throw Error(std::format("the source has {} for {}",
                              counted(std::ssize(merge_.source_columns), "name"),
                              counted(std::ssize(source_columns_), "column")));
    std::set<std::string> seen;
    Strings names;
    for (Field& column : source_columns_) {
      if (names.size() < merge_.source_columns.size())
        column.name = merge_.source_columns[names.size()];
      if (!seen.insert(lower(column.name)).second)
        throw Error(std::format("two columns of the source are called {}", column.name),
                    "give one of them another name");
      names.push_back(sql::name(column.name));
    }
    refuse_own_names(source_columns_);
    keep("__reble_source",
         std::format("SELECT *, row_number() OVER () AS __reble_row FROM ({}) AS given({}){}",
                     query, join(names), writer_.reads_rows() ? "" : " LIMIT 0"));
  }

  void keep(const std::string& name, const std::string& select) { session_.keep(name, select, 0); }

  // A clause sees only the sides on which its rows exist.
  [[nodiscard]] std::string sides(Rows rows) const {
    if (rows == Rows::Matched) return target_ + ", " + source_;
    return rows == Rows::OnlyInSource ? source_ : target_;
  }

  void check(const std::string& expression, Rows rows) {
    table_.row_sql.push_back(expression);
    writer_.bind_inputs(std::format("SELECT ({})", expression));
    type_of_value(session_, expression, sides(rows));
  }

  std::vector<Assignment> assignments_of(const MergeClause& clause) {
    for (const Assignment& assignment : clause.assignments) check(assignment.value, clause.rows);
    if (!clause.takes_all) return clause.assignments;
    std::vector<Assignment> all;
    for (const Field& column : schema_.fields) {
      const Field* given = find_named(source_columns_, column.name);
      if (given == nullptr)
        throw Error(
            std::format("* needs every column, and the source has no column {}", column.name),
            "add it to the source, or name the columns in place of *");
      all.push_back({{column.name}, sql::name(merge_.source_alias) + "." + sql::name(given->name)});
    }
    return all;
  }

  // The number of the first clause that applies, or NULL.
  [[nodiscard]] std::string chosen_clause(Rows rows) const {
    std::string cases;
    for (const auto& [number, clause] : std::views::enumerate(merge_.clauses)) {
      if (clause.rows == rows)
        cases += std::format(" WHEN CAST(({}) AS BOOLEAN) THEN {}",
                             clause.condition.empty() ? "true" : clause.condition, number);
    }
    return (cases.empty() ? "CAST(NULL AS INTEGER)" : "CASE" + cases + " END") +
           " AS __reble_clause";
  }

  void decide() {
    keep("__reble_pairs",
         std::format(
             "SELECT {} AS __reble_first_file, __reble_position AS __reble_at, __reble_row AS "
             "__reble_from, {} FROM {} JOIN {} ON ({})",
             kTargetFile, chosen_clause(Rows::Matched), target_, source_, merge_.condition));
    refuse_several_matches();
    keep("__reble_arrivals",
         std::format("SELECT __reble_row AS __reble_from, {} FROM {} ANTI JOIN __reble_pairs ON "
                     "__reble_row = __reble_from",
                     chosen_clause(Rows::OnlyInSource), source_));
    std::string edits = "FROM __reble_pairs";
    if (has(Rows::OnlyInTarget)) {
      keep(
          "__reble_unpaired",
          std::format("SELECT {0}, __reble_position, CAST(NULL AS BIGINT), {1} FROM {2} ANTI JOIN "
                      "__reble_pairs ON {0} = __reble_first_file AND __reble_position = __reble_at",
                      kTargetFile, chosen_clause(Rows::OnlyInTarget), target_));
      edits += " UNION ALL FROM __reble_unpaired";
    }
    // Once only the touched files are bound, a file's number is its rank among them.
    keep("__reble_edits",
         std::format("SELECT *, dense_rank() OVER (ORDER BY __reble_first_file ASC) - 1 AS "
                     "__reble_in FROM ({}) WHERE __reble_clause IS NOT NULL",
                     edits));
  }

  // As in Spark, they do no harm where matched rows are left alone, or are all deleted.
  void refuse_several_matches() {
    const auto first = std::ranges::find(merge_.clauses, Rows::Matched, &MergeClause::rows);
    if (first == merge_.clauses.end() || (first->deletes && first->condition.empty())) return;
    const std::vector<Json> found = session_.rows(
        "SELECT count(*), min(__reble_from) FROM __reble_pairs GROUP BY __reble_first_file, "
        "__reble_at HAVING count(*) > 1 ORDER BY 2 ASC LIMIT 1");
    if (found.empty()) return;
    const Json example =
        session_
            .rows(std::format("SELECT * FROM __reble_source WHERE __reble_row = {}",
                              found[0][1].get<int64_t>()))
            .at(0);
    Strings values;
    for (const auto& [index, column] : std::views::enumerate(source_columns_))
      values.push_back(std::format("{} = {}", column.name, shown(example.at(index))));
    throw Error(std::format("one of its rows matches {} rows of the source, of which one has {}",
                            found[0][0].get<int64_t>(), shortened(join(values), kShownSourceRow)),
                "leave one source row for each, as QUALIFY row_number() OVER (PARTITION BY key "
                "ORDER BY …) = 1 does, or add to the ON condition");
  }

  [[nodiscard]] static std::string is_edited() {
    return std::format("{} = __reble_in AND __reble_position = __reble_at", kTargetFile);
  }

  [[nodiscard]] std::string kept_rows() const {
    Strings columns;
    for (const Field& column : rewritten_.schema().fields)
      columns.push_back(alias_ + "." + sql::name(column.name));
    return std::format("SELECT {} FROM {} ANTI JOIN __reble_edits ON {}", join(columns), target_,
                       is_edited());
  }

  std::string updated_rows(const MergeClause& clause, int64_t number) {
    const ChangeRows change{merge_.alias, assignments_of(clause)};
    const auto values = new_values(session_, schema_, change, sides(clause.rows));
    note_filled(draft_, table_, values);
    Strings given{alias_ + ".*"};
    for (const auto& [index, assignment] : std::views::enumerate(change.assignments))
      given.push_back(std::format("({}) AS {}", assignment.value, value_column(index)));
    // A row keeps its id, and takes the sequence number of its new file.
    Strings columns;
    for (const Field& column : rewritten_.schema().fields) {
      columns.push_back(column.id == kLastUpdatedFieldId
                            ? "CAST(NULL AS BIGINT)"
                            : updated_value(column, alias_ + "." + sql::name(column.name), values));
    }
    const std::string paired = clause.rows == Rows::Matched
                                   ? std::format(" JOIN {} ON __reble_row = __reble_from", source_)
                                   : "";
    return std::format(
        "SELECT {} FROM (SELECT {} FROM {} JOIN __reble_edits ON {}{} WHERE __reble_clause = {}) "
        "AS {}",
        join(columns), join(given), target_, is_edited(), paired, number, alias_);
  }

  std::string inserted_rows(const MergeClause& clause, int64_t number) {
    InsertRows insert;
    Strings values;
    for (auto [path, value] : assignments_of(clause)) {
      if (path.size() > 1 && same_name(path[0], merge_.alias)) path.erase(path.begin());
      if (path.size() > 1)
        throw Error(std::format("INSERT cannot name the field {}", join(path, ".")),
                    "give the whole column");
      insert.columns.append_range(path);
      values.push_back("(" + value + ")");
    }
    insert.query = std::format(
        "SELECT {} FROM {} JOIN __reble_arrivals ON __reble_row = __reble_from WHERE "
        "__reble_clause = {}",
        join(values), source_, number);
    keep("__reble_arrivals", "SELECT 0 AS __reble_from, 0 AS __reble_clause LIMIT 0");
    // A new row gets its id and sequence number from its file.
    Strings columns{"*"};
    columns.resize(1 + rewritten_.schema().fields.size() - schema_.fields.size(),
                   "CAST(NULL AS BIGINT)");
    return std::format("SELECT {} FROM ({})", join(columns),
                       inserted_select(session_, schema_.fields, insert));
  }

  Draft& draft_;
  DraftTable& table_;
  const MergeRows& merge_;
  RowWriter writer_;
  DuckDbSession& session_;
  Schema schema_;
  TableState rewritten_;
  std::string alias_;
  std::string target_;  // With its alias, for FROM.
  std::string source_;  // Likewise.
  Fields source_columns_;
};

}  // namespace

void merge_rows(Draft& draft, DraftTable& table, const MergeRows& merge) {
  RowMerge(draft, table, merge).run();
}

}  // namespace reble
