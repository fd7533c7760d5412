#include "project/sql_files/header.h"

#include <filesystem>
#include <format>
#include <map>

#include "base/error.h"
#include "engine/duckdb/tokens.h"

namespace reble {
namespace {

// The last line of each name.
std::map<std::string, HeaderLine> last_of_each(const std::vector<HeaderLine>& lines) {
  std::map<std::string, HeaderLine> entries;
  for (const HeaderLine& line : lines) entries[setting_name(line.name)] = line;
  return entries;
}

// "table (rebuilt nightly)" is "table".
std::string_view without_remark(std::string_view value) {
  return value.ends_with(')') ? trim(value.substr(0, value.find('('))) : value;
}

// "id -- of the order" is "id".
std::string_view without_comment(std::string_view value) {
  char quote = 0;
  for (size_t at = 0; at < value.size(); ++at) {
    if (quote != 0) {
      if (value[at] == quote) quote = 0;
    } else if (value[at] == '\'' || value[at] == '"') {
      quote = value[at];
    } else if (value.substr(at, 3) == " --") {
      return value.substr(0, at);
    }
  }
  return value;
}

std::string unquoted(std::string_view name) { return std::string(trim(name, "\"'`")); }

}  // namespace

std::vector<HeaderLine> header_lines(std::string_view sql) {
  std::vector<HeaderLine> lines;
  for (const auto& [text, number, precedes_query] : duck::line_comments(sql)) {
    if (const size_t colon = text.find(':'); precedes_query && colon != std::string_view::npos)
      lines.push_back({lower(trim(text.substr(2, colon - 2))),
                       std::string(trim(without_comment(text.substr(colon + 1)))), number});
  }
  return lines;
}

std::string setting_name(std::string_view name) {
  const std::string plain = replace_all(name, "-by", "_by");
  const bool is_participle = plain == "partitioned_by" || plain == "sorted_by";
  return is_participle ? replace_all(plain, "ed_by", "_by") : plain;
}

Declaration parse_header(std::string_view sql, const std::string& file) {
  const std::vector<HeaderLine> lines = header_lines(sql);
  const auto entries = last_of_each(lines);
  const auto value = [&](const std::string& name) {
    const auto entry = entries.find(name);
    return entry == entries.end() ? std::string_view() : without_remark(entry->second.value);
  };
  const auto refuse = [&](const std::string& name, const std::string& message, std::string hint) {
    const int line = entries.contains(name) ? entries.at(name).number : 1;
    return Error(Exit::BadModel, std::format("{}:{}: {}", file, line, message), std::move(hint));
  };

  Declaration header{.name = entries.contains("model")
                                 ? unquoted(value("model"))
                                 : std::filesystem::path(file).stem().string()};
  if (header.name.empty() || header.name.size() > 255 ||
      header.name.find_first_of("./") != std::string::npos ||
      lower(header.name).starts_with("_reble")) {
    throw refuse("model", std::format("'{}' cannot be a model's name", header.name),
                 "use a table name without '.' or '/' that does not start with _reble");
  }
  if (entries.contains("kind")) {
    const auto kind = kind_named(unquoted(value("kind")));
    if (!kind) {
      Strings known = kind_names();
      const std::string last = known.back();
      known.pop_back();
      throw refuse("kind", std::format("unknown kind '{}'", lower(unquoted(value("kind")))),
                   std::format("use {} or {}", join(known), last));
    }
    header.kind = *kind;
  }
  for (const std::string& column : split_list(trim(value("key"), "[]"), ",;"))
    header.key.push_back(unquoted(column));
  if (header.key.empty() && entries.contains("key")) {  // "(a, b)" is a list, not a remark.
    for (const std::string& column : split_list(entries.at("key").value, "(),;"))
      header.key.push_back(unquoted(column));
  }
  if (header.kind == ModelKind::Incremental && header.key.empty()) {
    throw refuse("kind", "an incremental model needs a key", "add a line such as: -- key: id");
  }
  const auto terms = [&](const std::string& name) -> std::optional<LayoutTerms> {
    if (!entries.contains(name)) return std::nullopt;
    try {
      return parse_layout_terms(entries.at(name).value, name == "sort_by");
    } catch (const Error& error) {
      throw refuse(name, std::format("{}: {}", name, error.what()), error.hint());
    }
  };
  header.partition_by = terms("partition_by");
  header.sort_by = terms("sort_by");
  header.refresh_always = same_name(unquoted(value("refresh")), "always");
  header.ignores_clock = same_name(unquoted(value("clock")), "ignore");
  header.engine = engine_named(unquoted(value("engine")));
  if (entries.contains("engine") && !header.engine)
    throw refuse("engine", std::format("unknown engine '{}'", value("engine")),
                 "use " + join(engine_names(), " or "));
  header.checks = checks_in_header(lines, file);
  return header;
}

}  // namespace reble
