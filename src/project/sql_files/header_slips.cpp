#include <array>
#include <format>

#include "base/spelling.h"
#include "engine/duckdb/spaces.h"
#include "engine/duckdb/tokens.h"
#include "project/increment_use.h"
#include "project/sql_files/header.h"

// Any other line is a comment, so a slip in a header would otherwise turn a check off in silence.
namespace reble {
namespace {

constexpr auto kEntries = std::to_array<std::string_view>(
    {"model", "kind", "key", "partition_by", "sort_by", "refresh", "clock", "engine", "not_null",
     "unique", "references", "check", "tolerance", "ignore_columns", "renamed_from"});
constexpr auto kCheckKinds = std::to_array<std::string_view>(
    {"notnull", "unique", "references", "reference", "check", "checks"});
// Near misses that are words of their own, and what people who know other tools write.
constexpr auto kOwnWords = std::to_array<std::string_view>(
    {"mode", "modes", "models", "find", "mind", "wind", "bind", "hey", "lock", "block", "clocks",
     "refreshed", "preferences", "engineer"});
constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"non_null", "not_null"}, {"uniq", "unique"}, {"unique_key", "key"}, {"unique_keys", "key"}});

// Of a "-- name: value" line. Empty for any other comment.
std::string name_of(std::string_view comment) {
  return comment.contains(':') ? lower(trim(comment.substr(2, comment.find(':') - 2))) : "";
}

std::string value_of(std::string_view comment) {
  return lower(trim(comment.substr(comment.find(':') + 1)));
}

std::string check_kind(std::string_view name) { return join(read_check_name(name).words, ""); }

bool is_entry(std::string_view name) {
  return std::ranges::contains(kEntries, setting_name(name)) ||
         std::ranges::contains(kCheckKinds, check_kind(name));
}

std::string intended_entry(std::string_view written) {
  const Strings words = read_check_name(written).words;
  if (words.size() > 1 && (is_near_miss(words[0], "warn") || is_near_miss(words[0], "warning"))) {
    const std::string rest = join(std::span(words).subspan(1), "_");
    if (std::ranges::contains(kCheckKinds, check_kind(rest))) return "warn " + rest;
  }
  const std::string name = setting_name(join(words, "_"));
  if (std::ranges::contains(kOwnWords, name)) return {};
  for (const auto& [other, entry] : kOtherNames) {
    if (name == other) return std::string(entry);
  }
  const auto* entry = std::ranges::find_if(
      kEntries, [&](std::string_view known) { return is_near_miss(name, known); });
  return entry == kEntries.end() ? "" : std::string(*entry);
}

bool is_column_list(std::string_view text) {
  const Strings columns = split_list(text);
  return !columns.empty() && std::ranges::none_of(columns, [](const std::string& column) {
    return column.contains(' ');
  });
}

bool is_comparison(std::string_view text) {
  const Strings words = split_list(text, " \t");
  return words.size() > 2 && (words[1].find_first_not_of("<>=!") == std::string::npos ||
                              (words[1] == "is" && words.back() == "null" && words.size() <= 4));
}

// "-- not_null id" and "-- unique = id", but not "-- unique customers of the day".
std::string_view entry_without_colon(std::string_view comment) {
  const std::string text = lower(trim(comment, "- \t"));
  for (const std::string_view entry : kEntries) {
    if (!text.starts_with(entry) || text.size() == entry.size()) continue;
    const std::string_view rest = std::string_view(text).substr(entry.size());
    // U+FF1A is the colon of Chinese and Japanese keyboards.
    if (trim(rest).starts_with('=') || trim(rest).starts_with("\uFF1A") || rest.starts_with('(') ||
        (entry.contains('_') && rest.starts_with(' ')))
      return entry;
  }
  const Strings words = split_list(text, " \t");
  if (words.size() < 2) return {};
  if (words.size() == 2 && words[0] == "kind" && kind_named(words[1])) return "kind";
  if (words[0] == "not" && words[1] == "null" && is_column_list(text.substr(text.find("null") + 4)))
    return "not_null";
  // "-- unique visitors" is a title.
  if (words[0] == "unique" && is_column_list(text.substr(words[0].size())) &&
      (words[1] == "id" || text.find_first_of("_,") != std::string::npos))
    return "unique";
  if (words[0] == "references" && text.contains("->")) return "references";
  if (words[0] == "check" && is_comparison(text.substr(words[0].size()))) return "check";
  return {};
}

// Any other value is a remark, as in "-- refresh: nightly".
std::string_view intended_value(std::string_view comment) {
  const std::string name = name_of(comment);
  const std::string_view known = name == "refresh" ? "always" : name == "clock" ? "ignore" : "";
  if (known.empty()) return {};
  const std::string value = value_of(comment);
  const std::string_view word = trim(value, "\"'`");
  return word != known && edits_between(word, known) <= 2 ? known : "";
}

// "-- incremntal: never" and "-- incremental = never". With another value they are remarks.
bool is_slip_for_incremental(std::string_view comment) {
  const Strings words = split_list(lower(trim(comment, "- \t")), " \t:=");
  return name_of(comment) != "incremental" && words.size() == 2 &&
         (words[0] == "incremental" || is_near_miss(words[0], "incremental")) &&
         increment_use_named(words[1]);
}

bool continues(std::string_view comment, std::string_view entry) {
  const std::string words = lower(trim(comment, "- \t"));
  const bool joins = words.starts_with("and ") || words.starts_with("or ");
  return !words.empty() &&
         (entry.ends_with(',') || (joins && check_kind(name_of(entry)).starts_with("check")));
}

// "-- Model: orders without cancellations"
bool is_prose(std::string_view value, const std::string& file) {
  const std::string_view name = trim(value.substr(0, std::min(value.find('('), value.find(" --"))));
  return name.contains(' ') && trim(name, "\"'`") == name &&
         !same_name(name, std::filesystem::path(file).stem().string());
}

// Within a query, only what cannot be prose.
bool is_surely_check(std::string_view comment) {
  const std::string kind = check_kind(name_of(comment));
  if (kind.starts_with("check")) return is_comparison(value_of(comment));
  if (kind.starts_with("reference")) return comment.contains("->");
  return (kind == "notnull" || kind == "unique") && is_column_list(value_of(comment));
}

}  // namespace

void refuse_header_slips(std::string_view sql, const std::string& file) {
  std::string_view entry_above;
  const std::string plain = duck::with_plain_spaces(sql);
  for (const auto& [comment, line, precedes_query] : duck::line_comments(plain)) {
    const auto slip = [&](const std::string& message, const std::string& remedy) {
      return Error(Exit::BadModel, std::format("{}:{}: {}", file, line, message),
                   remedy + "; or, if it is only a comment, put it between /* and */");
    };
    const std::string name = name_of(comment);
    if (!precedes_query) {
      if (is_surely_check(comment))
        throw slip(std::format("this {} entry stands below the header", name),
                   "move it above the query");
    } else if (name == "model" && comment.contains("Model") && is_prose(value_of(comment), file)) {
      throw slip("this line would give the table a name with spaces", "put the name in quotes");
    } else if (is_entry(name)) {
      if (const std::string_view meant = intended_value(comment); !meant.empty())
        throw slip(
            std::format("{} cannot be '{}'; did you mean {}?", name, value_of(comment), meant),
            "correct it");
    } else if (is_slip_for_incremental(comment)) {
      throw slip("this line is nearly the entry incremental", "write -- incremental: …");
    } else if (continues(comment, entry_above)) {
      throw slip("this line seems to belong to the entry above", "join the two lines");
    } else if (const std::string meant = intended_entry(name); !meant.empty()) {
      throw slip(std::format("{} is no header entry; did you mean {}?", name, meant), "correct it");
    } else if (const std::string_view entry = entry_without_colon(comment); !entry.empty()) {
      throw slip(std::format("{} lacks its colon", entry), std::format("write -- {}: …", entry));
    }
    entry_above = is_entry(name) ? comment : "";
  }
}

}  // namespace reble
