#include "diff/sample_kinds.h"

#include <set>

namespace reble {
namespace {

constexpr char kNothingNotable = '.';

// What a sample of that kind would show, from the most to the least important: the columns that
// are affected, that set of columns, a NULL in a column, and any letter in a column.
using Traits = std::array<Strings, 4>;

Traits traits_of(const std::string& kind) {
  Traits traits;
  for (const auto& [column, letter] : std::views::enumerate(kind)) {
    if (letter == kNothingNotable) continue;
    traits[0].push_back(std::to_string(column));
    traits[letter == 'n' || letter == 'v' ? 2 : 3].push_back(std::format("{}{}", column, letter));
  }
  traits[1].push_back(std::format("({})", join(traits[0])));
  return traits;
}

}  // namespace

std::string kind_of_change_sql(const SharedColumns& changed) {
  const auto letter = [](const SharedColumn& column) {
    return std::format(
        "CASE WHEN NOT {0} THEN '{1}' WHEN {2} IS NULL THEN 'n' WHEN {3} IS NULL THEN 'v' {4}"
        "ELSE 'x' END",
        column.differs_in_delta, kNothingNotable, column.new_column, column.old_column,
        column.is_number ? std::format("WHEN {}::DOUBLE < {}::DOUBLE THEN '-' ", column.new_column,
                                       column.old_column)
                         : "");
  };
  return changed.empty() ? "" : std::format("concat({})", listed(changed, letter));
}

std::string kind_of_nulls_sql(EngineSession& session, const Strings& columns,
                              const std::string& filter) {
  const Json counts = session.rows(std::format(
      "SELECT {}, count(*) FROM delta WHERE {}",
      listed(columns, [](const std::string& column) { return std::format("count({})", column); }),
      filter))[0];
  Strings letters;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (counts[i] != 0 && counts[i] != counts.back())
      letters.push_back(
          std::format("CASE WHEN {} IS NULL THEN 'n' ELSE '{}' END", columns[i], kNothingNotable));
  }
  return letters.empty() ? "" : std::format("concat({})", join(letters));
}

std::vector<size_t> most_telling_kinds(const Strings& kinds, size_t count) {
  // The traits that no chosen kind has shown yet, by position.
  std::map<size_t, Traits> unshown;
  for (const std::string& kind : kinds) unshown.emplace(unshown.size(), traits_of(kind));
  const auto news_in = [](const auto& entry) {
    const Traits& traits = entry.second;
    return std::tuple(!traits[0].empty(), traits[1].size(), traits[2].size(), traits[3].size());
  };
  std::vector<size_t> chosen;
  while (chosen.size() < count && !unshown.empty()) {
    const auto best = unshown.extract(std::ranges::max_element(unshown, {}, news_in));
    chosen.push_back(best.key());
    const std::set<std::string> shown(std::from_range, best.mapped() | std::views::join);
    for (Strings& traits : unshown | std::views::values | std::views::join)
      std::erase_if(traits, [&](const std::string& trait) { return shown.contains(trait); });
  }
  return chosen;
}

}  // namespace reble
