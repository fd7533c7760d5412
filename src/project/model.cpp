#include "project/model.h"

#include <array>
#include <format>

#include "engine/duckdb/tokens.h"
#include "project/recorded_model.h"

namespace reble {
namespace {

// In the order of ModelKind. Fingerprints hold these words.
constexpr std::array kKindNames{"table",   "view",   "incremental", "seed",   "inline",
                                "history", "append", "merge",       "by_time"};

// 0 if there is none.
int line_after_from(std::string_view text, std::string_view table_name, bool is_bare) {
  bool past_from = false;
  bool past_dot = false;
  for (const duck::Token& token : duck::tokenise(text)) {
    if (past_from && !(is_bare && past_dot) && same_name(trim(token.text, "\"'"), table_name))
      return line_at(text, token.offset);
    past_from = past_from || same_name(token.text, "from");
    past_dot = token.text == ".";
  }
  return 0;
}

}  // namespace

const char* name_of(ModelKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

Strings kind_names() {
  Strings names{kKindNames.begin(), kKindNames.end()};
  std::erase(names, name_of(ModelKind::Seed));
  return names;
}

std::optional<ModelKind> kind_named(std::string_view name) {
  for (size_t at = 0; at < kKindNames.size(); ++at) {
    if (same_name(name, kKindNames[at])) return static_cast<ModelKind>(at);
  }
  return std::nullopt;
}

std::string Declaration::shape() const {
  // The key of any other kind only steers the diff.
  const bool is_keyed = kind == ModelKind::Incremental || kind == ModelKind::History ||
                        kind == ModelKind::Merge || kind == ModelKind::Seed;
  std::string text = std::format("kind={};key={};partition_by={};sort_by={}", name_of(kind),
                                 is_keyed ? lower(join(key)) : "",
                                 partition_by.transform(canonical_text).value_or("-"),
                                 sort_by.transform(canonical_text).value_or("-"));
  if (kind == ModelKind::History)
    text += lower(std::format(";updated_at={};track={}", updated_at, join(tracked)));
  if (time)
    text += std::format(";time={}({});start={};lookback={}", name_of(time->unit),
                        lower(time->column), time->start_ms, time->lookback);
  return text + further_shape;
}

Strings Declaration::row_key() const {
  Strings columns = key;
  if (kind == ModelKind::History) columns.emplace_back(kValidFrom);
  return columns;
}

std::string Model::sql_to_record() const {
  if (!is_from_dbt()) return with_definitions(text(), uses);
  // Its own record holds what tells whose edit it is, which must not be crowded out.
  std::string whole = with_definitions(record, uses);
  return whole.size() <= kMaxRecordedSql ? whole : with_definitions(record, {});
}

std::string Model::place_naming(std::string_view table_name, bool is_bare) const {
  if (is_from_dbt()) return query.origin;
  if (line_after_from(text(), table_name, is_bare) == 0) {
    for (const DefinitionPtr& used : uses) {
      if (const int line = line_after_from(used->text, table_name, is_bare))
        return std::format("{}:{}", used->file, used->line + line - 1);
    }
  }
  return std::format("{}:{}", query.origin, line_naming(table_name, is_bare));
}

int Model::line_naming(std::string_view table_name, bool is_bare) const {
  return std::max(line_after_from(text(), table_name, is_bare), 1);
}

}  // namespace reble
