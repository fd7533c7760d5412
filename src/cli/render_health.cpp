#include <format>

#include "branching/freshness.h"
#include "cli/render.h"

namespace reble {
namespace {

constexpr size_t kMaxHealthRows = 20;

// "2031-03-09 07:05 UTC"
std::string utc_minute(const Json& time) {
  return time.is_null() ? "" : replace_all(shown(time).substr(0, 16), "T", " ") + " UTC";
}

std::string span_of(const Json& seconds) {
  return seconds.is_null() ? "" : duration_text(seconds.get<int64_t>() * 1000);
}

std::string and_more(int64_t count) {
  return count > 0 ? std::format("  and {} more\n", with_commas(count)) : "";
}

std::string render_failure(const Json& failure, const Style& style) {
  if (failure.is_null()) return "failed refresh: none\n";
  std::string text = std::format("{} {}, by {}", style.red("failed refresh:"),
                                 utc_minute(failure.at("at")), shown(failure.at("author")));
  if (failure.at("attempts") != 1)
    text += std::format(" ({} in a row since {})", shown(failure.at("attempts")),
                        utc_minute(failure.at("since")));
  text += "\n";
  if (!failure.at("reason").is_null()) text += std::format("  {}\n", shown(failure.at("reason")));
  const Json& models = failure.at("models");
  const size_t listed = std::min(models.size(), kMaxHealthRows);
  for (size_t i = 0; i < listed; ++i)
    text += std::format("  {}: {}\n", shown(models[i].at("model")), shown(models[i].at("reason")));
  return text + and_more(failure.at("more_models").get<int64_t>() +
                         static_cast<int64_t>(models.size() - listed));
}

std::string render_lags(const Json& health, const Style& style) {
  const Json& behind = health.at("behind");
  const std::string heading = std::format("behind on {}:", shown(health.at("base")));
  if (behind.empty()) return heading + " none\n";
  std::vector<std::vector<Cell>> rows;
  for (const Json& lag : behind) {
    if (rows.size() < kMaxHealthRows)
      rows.push_back({{shown(lag.at("model"))},
                      {utc_minute(lag.at("since"))},
                      {span_of(lag.at("behind_seconds"))},
                      {shown(lag.at("reason"))}});
  }
  return std::format("{} {}\n", style.yellow(heading), counted(std::ssize(behind), "model")) +
         aligned_table({"model", "since", "for", "why"}, rows, style, "  ") +
         and_more(std::ssize(behind) - std::ssize(rows));
}

}  // namespace

std::string render_ages(const Json& ages, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  for (const Json& age : ages) {
    const std::string status = shown(age.at("status"));
    std::string verdict = status == "error" ? style.red(status) : style.yellow(status);
    if (status == "fresh") verdict = style.green(status);
    rows.push_back({{shown(age.at("table"))},
                    {age.at("newest").is_null() ? "none" : utc_minute(age.at("newest"))},
                    {(age.at("exact") == true ? "" : "at least ") + span_of(age.at("age_seconds"))},
                    {status == "unlimited" ? "" : verdict}});
  }
  return rows.empty() ? ""
                      : "inputs:\n" + aligned_table({"table", "newest rows", "age", "freshness"},
                                                    rows, style, "  ");
}

std::string render_health(const Json& health, const Style& style) {
  return render_lags(health, style) + render_failure(health.at("failed_refresh"), style) +
         (health.at("running") == true
              ? std::format("a run on {} is under way\n", shown(health.at("base")))
              : "") +
         render_ages(health.at("inputs"), style);
}

}  // namespace reble
