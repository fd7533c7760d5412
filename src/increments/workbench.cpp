#include "increments/workbench.h"

#include <format>

#include "base/ids.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

constexpr size_t kMostListedValues = 50;

bool is_exact_number_type(const std::string& type) {
  return std::ranges::contains(Strings{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"},
                               type) ||
         (type.starts_with("DECIMAL") && type.ends_with(')'));
}

}  // namespace

bool is_time_type(const std::string& type) {
  return type == "DATE" || type == "TIMESTAMP" || type == "TIMESTAMP WITH TIME ZONE";
}

bool has_useful_order(const std::string& type) {
  return is_exact_number_type(type) || is_time_type(type) || type == "VARCHAR";
}

bool compare_exactly(const std::string& first, const std::string& second) {
  return first == second || (is_exact_number_type(first) && is_exact_number_type(second));
}

bool casts_exactly(const std::string& from, const std::string& to) {
  const auto scale = [](const std::string& type) {
    return type.starts_with("DECIMAL") ? std::stoi(split(type, ',').back()) : 0;
  };
  return from == to || (compare_exactly(from, to) && scale(from) <= scale(to));
}

Filter ValueRange::filter_on(const std::string& column) const {
  const Kind kind = is_exact_number_type(type) ? Kind::Decimal : Kind::String;
  if (values.empty())
    return {.parts = {{Filter::Op::GreaterOrEqual, column, low, kind},
                      {Filter::Op::LessOrEqual, column, high, kind}}};
  Filter any{.op = Filter::Op::Any};
  for (const std::string& value : values)
    any.parts.push_back({Filter::Op::Equal, column, value, kind});
  return any;
}

std::string Workbench::new_name() { return "__reble_" + random_hex(12); }

void Workbench::spend(double cost) {
  spent_ += cost;
  if (spent_ > budget_) throw OverBudget();
}

std::string Workbench::keep(const std::string& select, size_t width) {
  std::string name = new_name();
  if (mode != Mode::Estimate)
    session.keep(name,
                 std::format("FROM ({}) AS t({}){}", select, sql::numbered("c", width),
                             mode == Mode::Bind ? " LIMIT 0" : ""),
                 width);
  return name;
}

bool Workbench::has_rows(const std::string& from) {
  return mode != Mode::Run || !session.rows(std::format("SELECT 1 FROM {} LIMIT 1", from)).empty();
}

SignedRows Workbench::keep_change(const std::string& select, const TypedNames& columns,
                                  bool may_lose) {
  const std::string all = sql::numbered("c", columns.size());
  std::string rows = std::format("FROM ({}) AS t({}, w)", select, all);
  if (may_lose)
    rows = std::format("SELECT {}, CAST(sum(w) AS BIGINT) AS w {} GROUP BY {} HAVING sum(t.w) <> 0",
                       all, rows, exact_grouping(columns));
  const std::string table = keep(rows, columns.size());
  if (!has_rows(table)) return {};
  return {table, may_lose && has_rows(table + " WHERE w < 0")};
}

std::string Workbench::keep_changed(const std::string& rows, const std::string& change,
                                    const TypedNames& columns) {
  return keep(
      std::format("SELECT {0} FROM (SELECT {0}, unnest(range(CAST(sum(w) AS BIGINT))) FROM (SELECT "
                  "{0}, 1 AS w FROM {1} UNION ALL SELECT {0}, w FROM {2}) GROUP BY {3})",
                  sql::numbered("c", columns.size()), rows, change, exact_grouping(columns)),
      columns.size());
}

const ValueRange* Workbench::range_of(const std::string& table, size_t column) {
  if (mode != Mode::Run) return nullptr;
  const auto [entry, is_new] = ranges_.try_emplace({table, column});
  if (is_new) entry->second = find_range(table, column);
  return entry->second ? &*entry->second : nullptr;
}

std::optional<ValueRange> Workbench::find_range(const std::string& table, size_t column) {
  const Json found = session.rows(std::format(
      "SELECT typeof(min(c{0})), count(*) > 0 AND count(*) = count(c{0}), CAST(min(c{0}) AS "
      "VARCHAR), CAST(max(c{0}) AS VARCHAR), approx_count_distinct(c{0}) FROM {1}",
      column, table))[0];
  if (found[1] != true || !has_useful_order(found[0])) return std::nullopt;
  ValueRange range{found[0], found[2], found[3]};
  if (is_time_type(range.type)) {
    const Json day = session.rows(std::format(
        "SELECT CAST(CAST(min(c{}) AS DATE) - 1 AS VARCHAR) FROM {}", column, table))[0][0];
    range.day_before = day;
  }
  const bool is_listed = range.low != range.high && found[4] <= kMostListedValues;
  // The text of an instant lacks the seconds of its zone's offset, which old times have.
  if (range.type == "TIMESTAMP WITH TIME ZONE" &&
      has_rows(
          std::format("(SELECT unnest({}) AS t FROM {}) WHERE TRY_CAST(CAST(t AS VARCHAR) AS "
                      "TIMESTAMPTZ) IS DISTINCT FROM t",
                      std::vformat(is_listed ? "list(DISTINCT c{0})" : "[min(c{0}), max(c{0})]",
                                   std::make_format_args(column)),
                      table)))
    return std::nullopt;
  if (!is_listed) return range;
  for (const Json& row :
       session.rows(std::format("SELECT DISTINCT CAST(c{} AS VARCHAR) FROM {}", column, table)))
    range.values.push_back(row[0]);
  return range;
}

std::string exact_grouping(const TypedNames& columns) {
  Strings keys;
  for (const auto& [position, column] : std::views::enumerate(columns)) {
    keys.push_back(std::format("c{}", position));
    const std::string& type = column.type;
    if (type == "DOUBLE" || type == "FLOAT") {
      keys.push_back(std::format("signbit(c{})", position));
    } else if (type.contains("DOUBLE") || type.contains("FLOAT") || type.contains("INTERVAL")) {
      keys.push_back(std::format("CAST(c{} AS VARCHAR)", position));
    }
  }
  return join(keys);
}

std::optional<TypedNames> columns_of(DuckDbSession& session, const std::string& select) {
  try {
    const Json found = session.connection().rows(std::format(
        "SELECT alias(COLUMNS(t.*)), typeof(COLUMNS(t.*)) FROM (SELECT 1) LEFT JOIN (FROM ({}) "
        "LIMIT 0) AS t ON true",
        select))[0];
    TypedNames columns;
    for (size_t at = 0, count = found.size() / 2; at < count; ++at)
      columns.push_back({found[at], found[count + at]});
    return columns;
  } catch (const duck::SqlError&) {
    return std::nullopt;
  }
}

std::optional<TypedNames> columns_of(DuckDbSession& session, const Fields& table) {
  TypedNames columns;
  for (const Field& column : table) {
    std::string type = sql::type(column.type);
    // DuckDB has spellings of its own for some of the other types.
    if (column.type.nested() ||
        !(has_useful_order(type) || column.type.floating() || type == "BOOLEAN"))
      return columns_of(session, duck::empty_sql(table));
    columns.push_back({column.name, std::move(type)});
  }
  return columns;
}

}  // namespace reble
