#include "query/definitions.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <span>
#include <utility>

#include "base/ids.h"
#include "engine/duckdb/tokens.h"

namespace reble {
namespace {

// Strings count too, since they name variables, and the tables of query_table.
std::set<std::string> words_in(std::string_view text) {
  std::set<std::string> words;
  for (const duck::Token& token : duck::tokenise(text)) {
    const std::string word = lower(trim(token.text, "\"'"));
    words.insert(word);
    if (token.text.ends_with('\'') || token.text.ends_with('$'))
      words.insert_range(split_list(word, ".\"'$"));
  }
  return words;
}

}  // namespace

const char* name_of(Definition::Kind kind) {
  // Builds record these words.
  constexpr std::array kWords{"variable", "macro", "table macro", "inline model"};
  return kWords.at(std::to_underlying(kind));
}

std::string Definition::key() const {
  return lower(std::format("{} {}{}{}", name_of(kind), space, space.empty() ? "" : ".", name));
}

DefinitionPtr define(Definition definition) {
  definition.digest = sha256_hex(definition.key() + "\n" + definition.text);
  definition.words = words_in(definition.text);
  definition.parsed = nullptr;
  return std::make_shared<const Definition>(std::move(definition));
}

DefinitionPtr variable(std::string name, std::string value_sql) {
  return define({.name = std::move(name), .text = std::move(value_sql)});
}

std::string digest_of(const DefinitionList& definitions) {
  std::string digests;
  for (const DefinitionPtr& definition : definitions) digests += definition->digest;
  return digests.empty() ? "" : sha256_hex(digests);
}

void Definitions::set(const DefinitionPtr& definition) {
  DefinitionList& alike = by_name_[lower(definition->name)];
  std::erase_if(alike, [&](const DefinitionPtr& old) { return old->key() == definition->key(); });
  alike.push_back(definition);
}

void Definitions::remove_inline(std::string_view space, std::string_view name) {
  if (const DefinitionPtr model = find_inline({std::string(space), std::string(name)}))
    std::erase(by_name_.at(lower(name)), model);
}

DefinitionList Definitions::all(Definition::Kind kind) const {
  DefinitionList found;
  for (const DefinitionPtr& definition : by_name_ | std::views::values | std::views::join) {
    if (definition->kind == kind) found.push_back(definition);
  }
  return found;
}

DefinitionPtr Definitions::find(Definition::Kind kind, std::string_view name) const {
  const auto alike = by_name_.find(lower(name));
  if (alike == by_name_.end()) return nullptr;
  const auto found = std::ranges::find(alike->second, kind, &Definition::kind);
  return found == alike->second.end() ? nullptr : *found;
}

DefinitionPtr Definitions::find_inline(const Strings& parts) const {
  const auto alike = by_name_.find(lower(parts.back()));
  if (alike == by_name_.end()) return nullptr;
  const std::string space = join(std::span(parts).first(parts.size() - 1), ".");
  for (const DefinitionPtr& model : alike->second) {
    if (model->kind == Definition::Kind::Inline &&
        (space.empty() || same_name(space, model->space) ||
         (parts.size() == 3 && same_name(parts[1], model->space))))
      return model;
  }
  return nullptr;
}

DefinitionList Definitions::mentioned_in(std::string_view text) const {
  if (empty()) return {};
  const std::set<std::string> own = words_in(text);
  std::map<std::string, DefinitionPtr> found;
  for (std::vector waiting{&own}; !waiting.empty();) {
    const std::set<std::string>& words = *waiting.back();
    waiting.pop_back();
    for (const std::string& word : words) {
      const auto alike = by_name_.find(word);
      if (alike == by_name_.end()) continue;
      for (const DefinitionPtr& definition : alike->second) {
        if (found.emplace(definition->key(), definition).second)
          waiting.push_back(&definition->words);
      }
    }
  }
  return {std::from_range, found | std::views::values};
}

Properties Definitions::typed_values() const {
  Properties values;
  for (const DefinitionPtr& value : all(Definition::Kind::Variable)) {
    if (value->supply == Definition::Supply::CommandLine) values[lower(value->name)] = value->typed;
  }
  return values;
}

}  // namespace reble
