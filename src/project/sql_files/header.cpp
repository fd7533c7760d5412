#include "project/sql_files/header.h"

#include <cmath>
#include <filesystem>
#include <format>
#include <map>

#include "base/error.h"
#include "base/spelling.h"
#include "engine/duckdb/spaces.h"
#include "engine/duckdb/tokens.h"
#include "project/placement.h"

namespace reble {
namespace {

constexpr int64_t kMaxHeaderLines = 10'000;

std::string_view without_spaces_around(std::string_view text) {
  const std::string plain = duck::with_plain_spaces(text);
  const std::string_view kept = trim(plain);
  return kept.empty() ? "" : text.substr(kept.data() - plain.data(), kept.size());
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

std::string unquoted(std::string_view name) {
  return std::string(trim(without_spaces_around(name), "\"'`"));
}

// A dot in a file's name, as in orders.old.sql, starts no namespace.
std::string read_name(const HeaderEntries& entries, const std::string& file) {
  Strings parts = entries.has("model") ? split(entries.word("model"), '.')
                                       : Strings{std::filesystem::path(file).stem().string()};
  if (parts.size() > 1) std::ranges::transform(parts, parts.begin(), unquoted);
  std::string name = join(parts, ".");
  const bool is_sound = !parts.empty() && can_be_table_name(parts.back()) &&
                        (parts.size() == 1 ||
                         (can_be_namespace(name.substr(0, name.rfind('.'))) &&
                          trim(parts.back()) == parts.back() && !same_name(parts.back(), "sql")));
  if (is_sound) return name;
  throw entries.refuse("model", std::format("'{}' cannot be a model's name", name),
                       "use a table name without '.' or '/' that does not start with _reble; for "
                       "another namespace, write: -- model: NAMESPACE.NAME");
}

ModelKind read_kind(const HeaderEntries& entries) {
  if (!entries.has("kind")) return ModelKind::Table;
  const std::string word = lower(entries.word("kind"));
  const auto kind = kind_named(join(split_list(word, " -"), "_"));
  if (kind == ModelKind::Seed)
    throw entries.refuse("kind", "a query cannot be a seed", "put a CSV file under seeds/ instead");
  if (kind) return *kind;
  Strings known = kind_names();
  const std::string last = known.back();
  known.pop_back();
  throw entries.refuse("kind", std::format("unknown kind '{}'", word),
                       std::format("use {} or {}", join(known), last));
}

std::optional<double> read_tolerance(const HeaderEntries& entries) {
  if (!entries.has("tolerance")) return std::nullopt;
  const auto tolerance = parse_number<double>(entries.word("tolerance"));
  if (tolerance >= 0 && std::isfinite(*tolerance)) return tolerance;
  throw entries.refuse("tolerance",
                       std::format("tolerance cannot be '{}'", entries.word("tolerance")),
                       "use a number of 0 or more, such as 0.001 or 1e-9; or, if it is only a "
                       "comment, put it between /* and */");
}

// Any other value is a remark, as in "-- incremental: by day".
std::optional<IncrementUse> read_increment_use(const HeaderEntries& entries) {
  const std::string word = lower(entries.word("incremental"));
  if (std::ranges::contains(Strings{"false", "no", "off"}, word)) return IncrementUse::Never;
  if (std::ranges::contains(Strings{"true", "yes", "on"}, word)) return IncrementUse::Always;
  for (const std::string& name : increment_use_names()) {
    if (word != name && is_near_miss(word, name))
      throw entries.refuse("incremental",
                           std::format("incremental cannot be '{}'; did you mean {}?", word, name),
                           "correct it; or, if it is only a comment, put it between /* and */");
  }
  return increment_use_named(word);
}

std::optional<LayoutTerms> read_terms(const HeaderEntries& entries, const std::string& name) {
  if (!entries.has(name)) return std::nullopt;
  try {
    return parse_layout_terms(entries.lines().at(name).value, name == "sort_by");
  } catch (const Error& error) {
    throw entries.refuse(name, std::format("{}: {}", name, error.what()), error.hint());
  }
}

}  // namespace

std::vector<HeaderLine> header_lines(std::string_view sql) {
  std::vector<HeaderLine> lines;
  for (const auto& [text, number, precedes_query] : duck::line_comments(sql)) {
    const size_t colon = text.find(':');
    if (!precedes_query || colon == std::string_view::npos) continue;
    const std::string plain = duck::with_plain_spaces(text);
    const std::string_view value = without_comment(std::string_view(plain).substr(colon + 1));
    const size_t length = value.find_last_not_of(' ') + 1;
    lines.push_back({lower(trim(plain.substr(2, colon - 2))),
                     std::string(without_spaces_around(text.substr(colon + 1, length))), number});
  }
  return lines;
}

std::string setting_name(std::string_view name) {
  const std::string plain = join(split_list(name, "-"), "_");
  const bool is_participle = plain == "partitioned_by" || plain == "sorted_by";
  if (plain == "renamed from") return "renamed_from";
  return is_participle ? replace_all(plain, "ed_by", "_by") : plain;
}

HeaderEntries::HeaderEntries(const std::vector<HeaderLine>& lines, std::string file)
    : file_(std::move(file)) {
  for (const HeaderLine& line : lines) lines_[setting_name(line.name)] = line;
}

std::string HeaderEntries::word(const std::string& name) const {
  return has(name) ? unquoted(without_remark(lines_.at(name).value)) : "";
}

Strings HeaderEntries::list(const std::string& name) const {
  if (!has(name)) return {};
  const std::string& value = lines_.at(name).value;
  Strings items = split_list(trim(without_remark(value), "[]"), ",;");
  if (items.empty()) items = split_list(value, "(),;");  // "(a, b)" is a list, not a remark.
  for (std::string& item : items) item = unquoted(item);
  return items;
}

Error HeaderEntries::refuse(const std::string& name, const std::string& message,
                            std::string hint) const {
  return {Exit::BadModel,
          std::format("{}:{}: {}", file_, has(name) ? lines_.at(name).number : 1, message),
          std::move(hint)};
}

Declaration parse_header(std::string_view sql, const std::string& file) {
  const std::vector<HeaderLine> lines = header_lines(sql);
  if (std::ssize(lines) > kMaxHeaderLines)
    throw Error(Exit::BadModel,
                std::format("{}: the header has more than {} lines with a colon", file,
                            with_commas(kMaxHeaderLines)),
                "put those that are only comments between /* and */");
  const HeaderEntries entries(lines, file);
  Declaration header{
      .name = read_name(entries, file), .kind = read_kind(entries), .key = entries.list("key")};
  if (entries.has("model")) header.name_line = entries.lines().at("model").number;
  if (header.kind == ModelKind::Incremental && header.key.empty())
    throw entries.refuse("kind", "an incremental model needs a key",
                         "add a line such as: -- key: id");
  header.partition_by = read_terms(entries, "partition_by");
  header.sort_by = read_terms(entries, "sort_by");
  header.refresh_always = same_name(entries.word("refresh"), "always");
  header.ignores_clock = same_name(entries.word("clock"), "ignore");
  header.incremental = read_increment_use(entries);
  header.diff_tolerance = read_tolerance(entries);
  header.diff_ignored = entries.list("ignore_columns");
  header.engine = engine_named(entries.word("engine"));
  if (entries.has("engine") && !header.engine)
    throw entries.refuse("engine", std::format("unknown engine '{}'", entries.word("engine")),
                         "use " + join(engine_names(), " or "));
  for (const char* name : {"partition_by", "sort_by", "refresh", "clock", "engine"}) {
    if (header.kind == ModelKind::Inline && entries.has(name))
      throw entries.refuse(name,
                           std::format("an inline model is never built, so it has no {}", name),
                           "remove the line, or move it to the models that read this one");
  }
  if (entries.has("renamed_from")) {
    header.renamed_from = entries.word("renamed_from");
    header.renamed_from_line = entries.lines().at("renamed_from").number;
    if (header.renamed_from.contains('/') || lower(header.renamed_from).ends_with(".sql") ||
        header.renamed_from.contains(',') ||
        std::ranges::contains(split(header.renamed_from, '.'), ""))
      throw entries.refuse("renamed_from", "renamed_from takes the name that the model had",
                           "write one name, with no folder and no ending: -- renamed_from: orders");
  }
  header.checks = checks_in_header(lines, file);
  read_memory_entries(entries, header);
  read_description_entries(lines, file, header);
  return header;
}

}  // namespace reble
