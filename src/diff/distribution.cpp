#include "diff/distribution.h"

#include <cmath>
#include <format>

#include "base/printable.h"
#include "diff/shared_column.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

constexpr size_t kMaxCharts = 8;
constexpr int kBins = 16;
constexpr int kCommonValues = 8;

bool is_moment(const Type& type) {
  return type.kind == Kind::Date || type.kind == Kind::Timestamp || type.kind == Kind::TimestampTz;
}

// Where whole rows came and went, no column stands out, and the quantities tell the most.
Strings columns_to_chart(const Fields& after, const TableDiff& diff) {
  Strings names;
  for (const Field& column : after) {
    if (diff.columns_changed.contains(column.name) ||
        (diff.rows_before() > 0 && std::ranges::contains(diff.schema.added, column.name)))
      names.push_back(column.name);
  }
  if (names.empty() && diff.differing_rows() > 0) {
    for (const Field& column : after) {
      if (is_numeric_type(column.type) && !std::ranges::contains(diff.key, column.name))
        names.push_back(column.name);
    }
  }
  names.resize(std::min(names.size(), kMaxCharts));
  return names;
}

std::string bin_label(double start, double width, bool is_time) {
  using namespace std::chrono;
  if (is_time) {
    const sys_seconds moment{seconds(static_cast<int64_t>(start))};
    return width >= 86'400 ? std::format("{:%F}", moment) : std::format("{:%F %T}", moment);
  }
  // Enough digits to tell one bin from the next.
  const double size = std::max(std::abs(start), width);
  const int digits = std::clamp(
      static_cast<int>(std::max(std::log10(size / width) + 3, std::log10(size) + 1)), 3, 15);
  return std::format("{:.{}g}", start, digits);
}

class Spread {
 public:
  Spread(DuckDbSession& session, const Field* old, const Field& column)
      : session_(session), old_(old), column_(column) {}

  Json describe() {
    const auto both = [&](bool (*is)(const Type&)) {
      return is(column_.type) && (old_ == nullptr || is(old_->type));
    };
    const Json bins = both(is_numeric_type) || both(is_moment) ? ranges(both(is_moment)) : Json();
    const bool is_ordered = !bins.is_null();
    return {{"column", column_.name},
            {"ordered", is_ordered},
            {"bins", is_ordered ? bins : common_values()}};
  }

 private:
  // Both sides as one table of `v` and `is_new`. In `form`, $ stands for the column.
  [[nodiscard]] std::string values(std::string_view form) const {
    const std::string value = replace_all(form, "$", sql::name(column_.name));
    return std::format(
        "(SELECT {} AS v, true AS is_new FROM \"after\"{})", value,
        old_ == nullptr ? "" : std::format(" UNION ALL SELECT {}, false FROM \"before\"", value));
  }

  static Json bin(std::string label, const Json& before, const Json& after) {
    return {{"label", std::move(label)}, {"before", before}, {"after", after}};
  }

  // Null where there are too few values for ranges to say more than the values do.
  Json ranges(bool is_time) {
    const std::string rows =
        values(is_time ? "CASE WHEN isfinite($) THEN epoch($) END" : "CAST($ AS DOUBLE)");
    const Json extent = session_.rows(std::format(
        "SELECT min(v), max(v), approx_count_distinct(v) FROM {} WHERE abs(v) < 1e300", rows))[0];
    if (extent[2] <= kCommonValues) return nullptr;
    const double low = extent[0];
    const double width = (extent[1].get<double>() - low) / kBins;
    if (width <= 0) return nullptr;
    Json bins = Json::array();
    for (int i = 0; i < kBins; ++i)
      bins.push_back(bin(bin_label(low + (i * width), width, is_time), 0, 0));
    for (const Json& row :
         session_.rows(std::format("SELECT CASE WHEN abs(v) < 1e300 THEN least(CAST(floor((v - "
                                   "'{0}'::DOUBLE) / '{1}'::DOUBLE) AS INTEGER), {2} - 1) "
                                   "WHEN v IS NULL THEN {2} ELSE {2} + 1 END AS bin, count(*) "
                                   "FILTER (NOT is_new), count(*) FILTER (is_new) "
                                   "FROM {3} GROUP BY bin ORDER BY bin",
                                   low, width, kBins, rows))) {
      if (row[0] < kBins) {
        bins[row[0].get<size_t>()].update({{"before", row[1]}, {"after", row[2]}});
      } else {
        bins.push_back(bin(row[0] == kBins ? "NULL" : "other", row[1], row[2]));
      }
    }
    return bins;
  }

  Json common_values() {
    Json bins = Json::array();
    for (const Json& row : session_.rows(
             std::format("SELECT least(place, {0} + 1) AS bin, min(v), sum(was)::BIGINT, "
                         "sum(now)::BIGINT FROM (SELECT v, count(*) FILTER (NOT is_new) AS was, "
                         "count(*) FILTER (is_new) AS now, row_number() OVER (ORDER BY count(*) "
                         "DESC, v) AS place FROM {1} GROUP BY v) "
                         "GROUP BY bin ORDER BY bin",
                         kCommonValues, values("left(CAST($ AS VARCHAR), 80)")))) {
      bins.push_back(
          bin(row[0] > kCommonValues ? "(other values)" : shown(row[1]), row[2], row[3]));
    }
    return bins;
  }

  DuckDbSession& session_;
  const Field* old_;
  const Field& column_;
};

}  // namespace

Json distributions(Engine& engine, Storage& storage, const TableState& before,
                   const TableState& after, const TableDiff& diff) {
  Json charts = Json::array();
  const Strings names = columns_to_chart(after.schema().fields, diff);
  if (names.empty()) return charts;
  DuckDbSession session(engine, storage);
  session.compare_exactly();
  session.bind_table({"after"}, after, {});
  if (before.table) session.bind_table({"before"}, before, {});
  for (const std::string& name : names) {
    const Field* old = before.table ? find_named(before.schema().fields, name) : nullptr;
    charts.push_back(Spread(session, old, *find_named(after.schema().fields, name)).describe());
  }
  return charts;
}

}  // namespace reble
