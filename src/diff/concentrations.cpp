#include "diff/concentrations.h"

#include <cmath>
#include <format>

#include "diff/concentration_screen.h"

namespace reble {
namespace {

constexpr size_t kMostTriedColumns = 64;
// Each is read once more in the whole table.
constexpr size_t kMostCountedColumns = 12;
constexpr size_t kMostFindings = 3;
constexpr size_t kMostNamedValues = 3;
constexpr int kMostGroupedValues = 1000;
constexpr int kMostGroupedDays = 40'000;
constexpr int kLongestValue = 200;
// Of the differing rows: what a finding must cover, and what a range without its outliers does.
constexpr double kLeastShare = 2.0 / 3;
constexpr double kShareWithoutOutliers = 0.9;
// How many times as common it must be among them, and how unlikely by chance.
constexpr double kLeastLift = 3;
constexpr double kLargestChance = 0.01;
// A column of so few values, each in so many rows, holds categories rather than people.
constexpr int64_t kMostCategories = 50;
constexpr int64_t kRowsInCategory = 5;

bool has_days(const Type& type) {
  return type.kind == Kind::Date || type.kind == Kind::Timestamp ||
         type.kind == Kind::TimestampTz || type.kind == Kind::TimestampNs;
}

bool has_labels(const Type& type) {
  return type.kind == Kind::String || type.kind == Kind::Boolean || type.kind == Kind::Int ||
         type.kind == Kind::Long || type.kind == Kind::Uuid;
}

struct Candidate {
  size_t column = 0;
  Json finding;  // With its values, or its first and last day.
  std::string condition;
  int64_t rows = 0;
  size_t choices = 1;  // How many of the rows it took to pick it.
  double score = 0;
};

class Concentrations {
 public:
  Concentrations(EngineSession& session, const RowsOfKind& rows, const Fields& fields)
      : session_(session), rows_(rows), fields_(fields), delta_("delta WHERE " + rows.condition) {}

  Json find(std::vector<size_t> columns) {
    std::erase_if(columns, [&](size_t column) {
      return !has_days(fields_[column].type) && !has_labels(fields_[column].type);
    });
    columns.resize(std::min(columns.size(), kMostTriedColumns));
    if (rows_.spared != nullptr) read_spared(columns);
    if (!columns.empty()) propose(columns);
    keep_the_narrowest_columns();
    if (!candidates_.empty()) judge();
    Json found = Json::array();
    std::set<size_t> named;
    for (Candidate& candidate : candidates_) {
      if (found.size() < kMostFindings && named.insert(candidate.column).second)
        found.push_back(std::move(candidate.finding));
    }
    return found;
  }

 private:
  [[nodiscard]] std::string value_of(size_t column) const {
    return std::format("{}{}", rows_.side, column);
  }

  [[nodiscard]] double share_of(int64_t rows) const {
    return static_cast<double>(rows) / static_cast<double>(rows_.count);
  }

  void read_spared(std::vector<size_t>& columns) {
    Strings labels;
    Strings days;
    for (const size_t column : columns)
      (has_days(fields_[column].type) ? days : labels).push_back(value_of(column));
    const Strings wanted = promising_columns(*rows_.spared, rows_.condition, labels, days);
    std::erase_if(columns,
                  [&](size_t column) { return !std::ranges::contains(wanted, value_of(column)); });
    if (std::ranges::any_of(wanted, std::bind_front(&SparedColumns::has, rows_.spared)))
      delta_ = rows_.spared->fill(rows_.condition, wanted) + " WHERE true";
  }

  void propose(const std::vector<size_t>& columns) {
    Strings counts;
    for (const size_t column : columns)
      counts.push_back(std::format("approx_count_distinct({})", value_of(column)));
    const Json distinct = session_.rows(std::format("SELECT {} FROM {}", join(counts), delta_))[0];
    for (const auto& [column, values] : std::views::zip(columns, distinct)) {
      if (has_days(fields_[column].type)) {
        propose_days(column);
      } else if (values <= kMostGroupedValues) {
        propose_values(column);
      }
    }
  }

  void propose_values(size_t column) {
    const std::string value = value_of(column);
    Candidate candidate{.column = column, .finding = {{"values", Json::array()}}};
    Strings conditions;
    for (const Json& group : session_.rows(std::format(
             "SELECT {0}, CAST({0} AS STRING), count(*) AS n FROM {1} GROUP BY {0} HAVING "
             "coalesce(length(CAST({0} AS STRING)), 0) <= {2} ORDER BY n DESC, {0} NULLS LAST "
             "LIMIT {3}",
             value, delta_, kLongestValue, kMostNamedValues))) {
      const bool had_enough = share_of(candidate.rows) >= kLeastShare;
      conditions.push_back(
          group[0].is_null() ? value + " IS NULL"
                             : std::format("{} = {}", value,
                                           flavour_.cast(flavour_.text(group[1].get<std::string>()),
                                                         fields_[column].type)));
      candidate.finding["values"].push_back(group[0]);
      candidate.condition = join(conditions, " OR ");
      candidate.rows += group[2].get<int64_t>();
      candidate.choices = conditions.size();
      if (candidate.rows == rows_.count || (!had_enough && share_of(candidate.rows) >= kLeastShare))
        candidates_.push_back(candidate);
    }
  }

  void propose_days(size_t column) {
    const std::string value = value_of(column);
    // DuckDB takes 8 ms to plan a comparison with year().
    const std::vector<Json> days = session_.rows(std::format(
        "SELECT CAST(day AS STRING), {3}, n FROM (SELECT CAST({0} AS DATE) AS "
        "day, count(*) AS n FROM {1} GROUP BY 1) "
        "WHERE day BETWEEN DATE '1700-01-01' AND DATE '2200-12-31' ORDER BY day LIMIT {2}",
        value, delta_, kMostGroupedDays, fill(flavour_.day_number, "day")));
    std::vector<int64_t> before{0};
    for (const Json& day : days) before.push_back(before.back() + day[2].get<int64_t>());
    const auto add = [&](size_t first, size_t last) {
      const auto midnight = [&](size_t day, int later) {
        return flavour_.cast(
            std::format("DATE {} + {}", flavour_.text(days[day][0].get<std::string>()), later),
            fields_[column].type);
      };
      candidates_.push_back({.column = column,
                             .finding = {{"from", days[first][0]}, {"to", days[last][0]}},
                             .condition = std::format("{0} >= {1} AND {0} < {2}", value,
                                                      midnight(first, 0), midnight(last, 1)),
                             .rows = before[last + 1] - before[first],
                             .choices = first == last ? 1U : 2U});
    };
    if (share_of(before.back()) < kLeastShare) return;
    const auto length = [&](std::pair<size_t, size_t> range) {
      return days[range.second][1].get<int64_t>() - days[range.first][1].get<int64_t>();
    };
    const std::pair<size_t, size_t> whole{0, days.size() - 1};
    std::pair shortest = whole;
    for (size_t first = 0, last = 0; last < days.size(); ++last) {
      for (; share_of(before[last + 1] - before[first]) >= kShareWithoutOutliers; ++first) {
        if (length({first, last}) < length(shortest)) shortest = {first, last};
      }
    }
    add(whole.first, whole.second);
    if (length(shortest) * 2 < length(whole)) add(shortest.first, shortest.second);
  }

  void keep_the_narrowest_columns() {
    std::erase_if(candidates_, [](const Candidate& one) {
      return one.rows < 2 * static_cast<int>(one.choices);
    });
    std::ranges::stable_sort(candidates_, {}, &Candidate::choices);
    std::set<size_t> kept;
    for (const Candidate& candidate : candidates_) {
      if (kept.size() < kMostCountedColumns) kept.insert(candidate.column);
    }
    std::erase_if(candidates_, [&](const Candidate& one) { return !kept.contains(one.column); });
  }

  // Tables are often in the order of a date, so a filter on one passes over most of the rows.
  std::vector<int64_t> count_in_table() {
    std::vector<int64_t> counts(candidates_.size());
    std::map<size_t, std::string> in_one_scan;
    for (const auto& [position, candidate] : std::views::enumerate(candidates_)) {
      if (has_days(fields_[candidate.column].type)) {
        counts[position] = session_.rows(std::format("SELECT count({}) FROM {} WHERE {}",
                                                     value_of(candidate.column), rows_.table,
                                                     candidate.condition))[0][0];
      } else {
        in_one_scan[position] = std::format("count(CASE WHEN {} THEN 1 END)", candidate.condition);
      }
    }
    if (in_one_scan.empty()) return counts;
    const Json found = session_.rows(
        std::format("SELECT {} FROM {}", join(in_one_scan | std::views::values), rows_.table))[0];
    for (size_t next = 0; const size_t position : in_one_scan | std::views::keys)
      counts[position] = found[next++];
    return counts;
  }

  void judge() {
    const std::vector<int64_t> in_table = count_in_table();
    const int64_t others = rows_.table_rows - rows_.count;
    for (const auto& [candidate, all] : std::views::zip(candidates_, in_table)) {
      const double elsewhere =
          static_cast<double>(all - candidate.rows) / static_cast<double>(others);
      const double chance =
          std::pow(static_cast<double>(all) / static_cast<double>(rows_.table_rows),
                   static_cast<double>(candidate.rows) - static_cast<double>(candidate.choices));
      if (share_of(candidate.rows) >= elsewhere * kLeastLift &&
          (all == candidate.rows || chance <= kLargestChance))
        candidate.score = share_of(candidate.rows) * static_cast<double>(candidate.rows) /
                          static_cast<double>(all);
      Json finding = {{"kind", rows_.kind}, {"column", fields_[candidate.column].name}};
      finding.update(candidate.finding);
      finding.update({{"rows", candidate.rows},
                      {"of_rows", rows_.count},
                      {"other_rows", all - candidate.rows},
                      {"of_other_rows", others}});
      candidate.finding = std::move(finding);
    }
    std::erase_if(candidates_, [](const Candidate& one) { return one.score == 0; });
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::score);
    for (Candidate& candidate : candidates_)
      candidate.finding["is_category"] =
          candidate.rows >= kRowsInCategory && is_category(candidate);
  }

  bool is_category(const Candidate& candidate) {
    if (has_days(fields_[candidate.column].type)) return true;
    const int64_t values = session_.rows(std::format(
        "SELECT approx_count_distinct({}) FROM {}", value_of(candidate.column), rows_.table))[0][0];
    return values <= kMostCategories && values * kRowsInCategory <= rows_.table_rows;
  }

  EngineSession& session_;
  const SqlFlavour& flavour_ = session_.flavour();
  const RowsOfKind& rows_;
  const Fields& fields_;
  std::string delta_;
  std::vector<Candidate> candidates_;
};

}  // namespace

Json find_concentrations(EngineSession& session, const RowsOfKind& rows, const Fields& fields,
                         const std::vector<size_t>& columns) {
  if (rows.count < 2 || rows.count == rows.table_rows) return Json::array();
  return Concentrations(session, rows, fields).find(columns);
}

}  // namespace reble
