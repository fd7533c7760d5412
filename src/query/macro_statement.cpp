#include "query/macro_statement.h"

#include <format>
#include <mutex>
#include <ranges>

#include "base/error.h"
#include "engine/duckdb/tokens.h"
#include "engine/syntax.h"
#include "query/parse.h"

namespace reble {
namespace {

constexpr const char* kMacroExample = "write it as in: create macro gross(x) as x * 1.2;";

// The parts of one CREATE MACRO.
class MacroStatement {
 public:
  // Offsets in the text.
  struct Span {
    size_t from = 0;
    size_t until = 0;
  };
  struct Form {
    Span parameters;  // With the brackets.
    Span body;
  };

  MacroStatement(std::string_view text, const std::string& file,
                 std::span<const duck::Token> tokens)
      : text_(text), file_(file), tokens_(tokens) {
    if (!take("create")) refuse("only CREATE MACRO can stand in a file of macros");
    replaces = take("or") && take("replace");
    if (!take("temp")) take("temporary");
    if (!take("macro") && !take("function"))
      refuse("only CREATE MACRO can stand in a file of macros");
    if (word(at_) == "if" && word(at_ + 1) == "not") at_ += 3;
    read_name();
    do {
      read_form();
    } while (take(","));
  }

  std::string name;
  bool replaces = false;
  bool is_table = false;
  std::vector<Form> forms;

 private:
  [[nodiscard]] std::string word(size_t at) const {
    return at < tokens_.size() ? lower(tokens_[at].text) : "";
  }
  [[nodiscard]] size_t offset(size_t at) const {
    if (tokens_.empty()) return 0;
    return at < tokens_.size() ? tokens_[at].offset
                               : tokens_.back().offset + tokens_.back().text.size();
  }
  bool take(std::string_view wanted) {
    const bool is_there = word(at_) == wanted;
    at_ += is_there ? 1 : 0;
    return is_there;
  }
  [[noreturn]] void refuse(std::string_view message, std::string hint = kMacroExample) const {
    throw Error(Exit::BadModel, locate(file_, text_, offset(at_), message), std::move(hint));
  }

  // The token after the bracket that closes this one.
  [[nodiscard]] size_t past_brackets(size_t open) const {
    size_t at = open + 1;
    while (at < tokens_.size() && tokens_[at].depth > tokens_[open].depth) ++at;
    return at + 1;
  }

  void read_name() {
    if (word(at_ + 1) == "." && !take("main"))
      refuse("a macro belongs to no namespace", "give it a name without a dot");
    take(".");
    if (word(at_ + 1) != "(") refuse("expected a macro's name, and its parameters in brackets");
    name = trim(tokens_[at_].text, "\"");
    if (same_name(name, "getvariable")) refuse("getvariable cannot be a macro", "rename the macro");
    ++at_;
  }

  // Which overload a type picks, and how it casts, only DuckDB's binder could tell.
  void refuse_types(size_t end) {
    const int depth = tokens_[at_].depth;
    for (; at_ + 3 < end; ++at_) {
      const bool starts_one = (word(at_) == "(" && tokens_[at_].depth == depth) ||
                              (word(at_) == "," && tokens_[at_].depth == depth + 1);
      if (starts_one && !std::string_view(",:=").contains(word(at_ + 2)))
        refuse(std::format("the macro {} has a typed parameter, which is not supported", name),
               "leave the type out, and cast in the macro's body, as in x::double");
    }
  }

  [[nodiscard]] bool starts_next_form(size_t at) const {
    if (word(at) != "," || tokens_[at].depth != tokens_.front().depth || word(at + 1) != "(")
      return false;
    const size_t after = past_brackets(at + 1);
    return word(after) == "as" && (!is_table || word(after + 1) == "table");
  }

  void read_form() {
    const size_t open = at_;
    const size_t end = past_brackets(open);
    if (end > tokens_.size()) refuse("this bracket is not closed");
    refuse_types(end);
    at_ = end;
    if (!take("as")) refuse("expected AS, and the macro's body");
    const bool gives_table = take("table");
    if (!forms.empty() && gives_table != is_table)
      refuse("one macro cannot give both a value and a table", "make it two macros");
    is_table = gives_table;
    const size_t body = at_;
    for (; at_ < tokens_.size() && !starts_next_form(at_); ++at_) {
      if (word(at_) == "create" && tokens_[at_].depth == tokens_.front().depth)
        refuse("the macro before this one does not end", "put a semicolon after each macro");
    }
    if (at_ == body) refuse("the macro has no body");
    forms.push_back({{offset(open), offset(end)}, {offset(body), offset(at_)}});
  }

  std::string_view text_;
  const std::string& file_;
  std::span<const duck::Token> tokens_;
  size_t at_ = 0;
};

}  // namespace

DefinitionList split_macros(const std::string& text, const std::string& file) {
  check_query_size(text, file);
  const std::vector<duck::Token> tokens = duck::tokenise(text);
  DefinitionList macros;
  int line = 1;
  size_t counted_to = 0;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto last = std::ranges::find(first, tokens.end(), ";", &duck::Token::text);
    const std::span own(first, last);
    first = last == tokens.end() ? last : last + 1;
    if (own.empty()) continue;
    const MacroStatement statement(text, file, own);
    const size_t start = own.front().offset;
    line += line_at(std::string_view(text).substr(counted_to), start - counted_to) - 1;
    counted_to = start;
    const DefinitionPtr macro =
        define({.kind = statement.is_table ? Definition::Kind::TableMacro : Definition::Kind::Macro,
                .name = statement.name,
                .text = text.substr(start, statement.forms.back().body.until - start),
                .file = file,
                .line = line});
    if (statement.replaces) {
      std::erase_if(macros, [&](const DefinitionPtr& old) {
        return old->kind == macro->kind && same_name(old->name, macro->name);
      });
    }
    macros.push_back(macro);
  }
  return macros;
}

namespace syntax {
namespace {

class DefinitionParser {
 public:
  DefinitionParser(Engine& engine, const Definition& definition)
      : engine_(engine),
        definition_(definition),
        start_(definition.line - 1),
        text_(std::string(start_, '\n') + definition.text) {}

  ParsedDefinition parse() {
    if (definition_.kind == Definition::Kind::Inline) return {text_, {{.query = query_in(text_)}}};
    if (definition_.kind == Definition::Kind::Variable) {
      text_ = "SELECT " + definition_.text;
      const Ref<Query> query = query_in(text_);
      const auto* select = as<Select>(*query);
      // A build's record may hold any text.
      if (!select || select->items.size() != 1)
        refuse(0, std::format("the variable {} has no single value", definition_.name), {});
      return {text_, {{.value = select->items.front()}}};
    }
    const std::vector<duck::Token> tokens = duck::tokenise(text_);
    const MacroStatement statement(text_, definition_.file, tokens);
    ParsedDefinition parsed{text_};
    for (const auto& [parameters, body] : statement.forms) {
      Overload& overload = parsed.overloads.emplace_back(parameters_in(parameters));
      if (statement.is_table) {
        overload.query = query_in(only("", body));
      } else {
        overload.value = value_in("SELECT", body);
      }
    }
    return parsed;
  }

 private:
  // The text with all else blanked out, so that each place stays where it is.
  [[nodiscard]] std::string only(std::string_view head, MacroStatement::Span part) const {
    std::string text = text_.substr(0, part.until);
    for (char& c : std::span(text).first(part.from)) c = c == '\n' ? c : ' ';
    // It takes the place of "CREATE".
    text.replace(start_, head.size(), head);
    return text;
  }

  [[noreturn]] void refuse(size_t offset, std::string_view message, std::string hint) const {
    throw Error(Exit::BadModel, locate(definition_.file, text_, offset, message), std::move(hint));
  }

  Ref<Query> query_in(const std::string& text) const {
    SyntaxTree tree;
    try {
      tree = parse_query(engine_, text, definition_.file);
    } catch (const Error& error) {
      std::string message = error.what();
      for (const auto& [blanked, written] :
           std::views::zip(split(text, '\n'), split(text_, '\n'))) {
        if (!trim(blanked).empty())
          message = replace_all(message, "\n    " + blanked + "\n", "\n    " + written + "\n");
      }
      throw Error(error.code(), message, error.hint());
    }
    if (tree.columns_vary)
      refuse(start_,
             std::format("the {} {} has a PIVOT that takes its columns from the rows",
                         name_of(definition_.kind), definition_.name),
             "list the values, as in: ON month IN (1, 2, 3); or put it in a model that is stored");
    return Ref<Query>(tree.root);
  }

  Ref<Expr> value_in(std::string_view head, MacroStatement::Span part) const {
    const Ref<Query> query = query_in(only(head, part));
    const auto* select = as<Select>(*query);
    if (!select || select->items.size() != 1 || !select->items[0]->alias.empty() ||
        *query != Query{.node = Select{.items = select->items, .from = Source()}})
      refuse(part.from, "a macro's body must be one expression",
             "put a subquery in brackets; or, for rows, write AS TABLE before the query");
    return select->items[0];
  }

  // They are written like the arguments of a call.
  [[nodiscard]] std::vector<Overload::Parameter> parameters_in(MacroStatement::Span part) const {
    std::string text = only("SELECT", part);
    text[text.find_last_not_of('\n', part.from - 1)] = 'f';
    const Ref<Query> query = query_in(text);
    std::vector<Overload::Parameter> parameters;
    for (const Ref<Expr>& given : as<Call>(*as<Select>(*query)->items[0])->arguments) {
      const auto* column = as<ColumnRef>(*given);
      const size_t offset = given->place.offset.value_or(part.from);
      if (given->alias.empty() && (!column || column->parts.size() > 1))
        refuse(offset, "this is no parameter",
               "write a name, or a name and a default: rate := 0.2");
      if (given->alias.empty() && !parameters.empty() && parameters.back().fallback)
        refuse(offset, "a parameter without a default follows one that has a default",
               "put those with defaults last");
      const std::string name = lower(given->alias.empty() ? column->parts[0] : given->alias);
      if (std::ranges::contains(parameters, name, &Overload::Parameter::name))
        refuse(offset, std::format("there are two parameters called {}", name), "rename one");
      parameters.push_back({name, given->alias.empty() ? Ref<Expr>() : given});
    }
    return parameters;
  }

  Engine& engine_;
  const Definition& definition_;
  size_t start_;
  std::string text_;
};

}  // namespace

const ParsedDefinition& parse_definition(Engine& engine, const Definition& definition) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!definition.parsed)
    definition.parsed =
        std::make_shared<const ParsedDefinition>(DefinitionParser(engine, definition).parse());
  return *definition.parsed;
}

}  // namespace syntax
}  // namespace reble
