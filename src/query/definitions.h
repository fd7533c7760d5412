#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/properties.h"
#include "base/text.h"

namespace reble {

namespace syntax {
struct ParsedDefinition;
}

// Something that is written once, and that queries use by its name.
struct Definition {
  enum class Kind : uint8_t { Variable, Macro, TableMacro, Inline };
  // Where a variable's value is from. One from the environment may be a secret.
  enum class Supply : uint8_t { File, CommandLine, Surroundings };

  Kind kind = Kind::Variable;
  std::string name;
  std::string space;      // An inline model's namespace.
  std::string namesakes;  // The models that its bare name could mean, if there are several.
  std::string text;       // A variable's value as SQL, a macro's statement, or a model's file.
  std::string file;
  int line = 1;  // Where `text` starts.
  Supply supply = Supply::File;
  std::string typed;  // A value from the command line, as it was given there.

  // Set by define().
  std::string digest;
  std::set<std::string> words;
  mutable std::shared_ptr<const syntax::ParsedDefinition> parsed;  // See parse_definition.

  // Tells it from all others of one project.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] bool is_secret() const { return supply == Supply::Surroundings; }
};

using DefinitionPtr = std::shared_ptr<const Definition>;
using DefinitionList = std::vector<DefinitionPtr>;

const char* name_of(Definition::Kind kind);
DefinitionPtr define(Definition definition);
DefinitionPtr variable(std::string name, std::string value_sql);
// Changes with any text of theirs. Empty for none.
std::string digest_of(const DefinitionList& definitions);

// A project's macros, variables and inline models. Copies share them.
class Definitions {
 public:
  // In place of any with the same key.
  void set(const DefinitionPtr& definition);
  void remove_inline(std::string_view space, std::string_view name);

  [[nodiscard]] bool empty() const { return by_name_.empty(); }
  [[nodiscard]] DefinitionList all(Definition::Kind kind) const;
  [[nodiscard]] DefinitionPtr find(Definition::Kind kind, std::string_view name) const;
  // By a table's name as a query spells it.
  [[nodiscard]] DefinitionPtr find_inline(const Strings& parts) const;
  // All that the text may use at any depth, by its words alone, and so without the engine. In the
  // order of their keys.
  [[nodiscard]] DefinitionList mentioned_in(std::string_view text) const;
  // The values from the command line, as they were given, by name in lower case.
  [[nodiscard]] Properties typed_values() const;

  // For a command that runs no model: a variable without a value is then no error.
  bool may_lack_values = false;

 private:
  std::map<std::string, DefinitionList> by_name_;  // In lower case.
};

}  // namespace reble
