#include "project/sql_files/definition_files.h"

#include <format>

#include "base/files.h"
#include "engine/duckdb/tokens.h"
#include "project/sql_files/header.h"
#include "project/sql_files/sql_file.h"
#include "query/macro_statement.h"

namespace reble {
namespace {

// Each macro is parsed by itself, with an empty line for each line above it.
constexpr int64_t kMaxMacrosInFile = 2000;
constexpr int64_t kMaxLinesOfMacros = 50'000;

// Spares decoding most files. UTF-16 has a zero beside each letter.
bool may_have_word(std::string_view bytes, std::string_view word) {
  return bytes.contains('\0') || lower(bytes).contains(word);
}

void note_namesakes(DefinitionList& definitions, const ProjectFolders& folders) {
  if (!std::ranges::contains(definitions, Definition::Kind::Inline, &Definition::kind)) return;
  std::map<std::string, std::set<std::string>> by_bare_name;
  for (const std::string& name : declared_names(folders)) {
    const TableName table = table_called(name, folders.placement.default_space);
    by_bare_name[lower(table.name)].insert(lower(table.text()));
  }
  for (DefinitionPtr& model : definitions) {
    if (model->kind != Definition::Kind::Inline || by_bare_name[lower(model->name)].size() < 2)
      continue;
    Definition noted = *model;
    noted.namesakes = join(by_bare_name[lower(model->name)], " or ");
    model = define(std::move(noted));
  }
}

}  // namespace

DefinitionList macros_in(std::string_view bytes, const std::string& file) {
  const std::string text = sql_text(bytes, file);
  // dbt keeps its templates in a folder of the same name.
  const std::vector<duck::Token> tokens = duck::tokenise(text);
  if (!tokens.empty() && tokens[0].text == "{") return {};
  if (std::ssize(duck::statement_starts(tokens)) > kMaxMacrosInFile ||
      std::ranges::count(text, '\n') > kMaxLinesOfMacros)
    throw Error(Exit::BadModel,
                std::format("{}: a file may have {} macros and {} lines at most", file,
                            with_commas(kMaxMacrosInFile), with_commas(kMaxLinesOfMacros)),
                "split it into several files");
  return split_macros(text, file);
}

DefinitionPtr inline_model_in(std::string_view bytes, const std::string& file,
                              const ProjectFolders& folders) {
  if (!may_have_word(bytes, name_of(ModelKind::Inline))) return nullptr;
  try {
    std::string text = sql_text(bytes, file);
    const Declaration header = parse_header(text, file);
    if (header.kind != ModelKind::Inline) return nullptr;
    const fs::path below =
        (folders.root / file).lexically_normal().lexically_relative(folders.models);
    const TableName table = table_called(folders.placement.name_of(header.name, below),
                                         folders.placement.default_space);
    return define({.kind = Definition::Kind::Inline,
                   .name = table.name,
                   .space = table.space,
                   .text = std::move(text),
                   .file = file});
  } catch (const Error&) {
    return nullptr;  // Reading it as a model says what is wrong.
  }
}

Definitions gathered(const DefinitionList& definitions) {
  Definitions all;
  std::map<std::string, DefinitionPtr> first_of;
  for (const DefinitionPtr& one : definitions) {
    if (const auto [first, is_new] = first_of.try_emplace(one->key(), one); !is_new)
      throw Error(
          Exit::BadModel,
          std::format("{}:{}: the {} {} is also defined at {}:{}", one->file, one->line,
                      name_of(one->kind), one->name, first->second->file, first->second->line),
          "rename or remove one; letter case does not tell them apart");
    all.set(one);
  }
  return all;
}

DefinitionFiles read_definition_files(const ProjectFolders& folders) {
  DefinitionFiles found;
  for (const fs::path& folder : {folders.macros, folders.models}) {
    for (const fs::path& path : find_sql_files(folder)) {
      const std::string bytes = read_sql_bytes(path);
      const std::string file = path.lexically_relative(folders.root);
      found.mention_variables |= may_have_word(bytes, "getvariable");
      if (folder == folders.macros) {
        found.definitions.append_range(macros_in(bytes, file));
      } else if (DefinitionPtr model = inline_model_in(bytes, file, folders)) {
        found.definitions.push_back(std::move(model));
      }
    }
  }
  note_namesakes(found.definitions, folders);
  return found;
}

}  // namespace reble
