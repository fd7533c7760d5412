#include "query/expressions.h"
#include "query/fingerprint.h"
#include "query/walk.h"

// Stored fingerprints depend on these, so even what is counted needlessly must stay.
namespace reble::syntax {
namespace {

class NameCollector : public Walk {
 public:
  NamesInUse names;

  void query(const Query& node) override {
    for (const Cte& cte : node.ctes) add_columns(cte.columns);
    descend(node);
  }

  void source(const Source& node) override {
    add_qualifier(node.alias);
    add_columns(node.column_aliases);
    if (const NamedSource* table = named(node)) {
      for (const std::string& part : table->name.parts()) add_qualifier(part);
    } else if (const auto* function = as<TableFunction>(node)) {
      for (const Ref<Source>& quoted : function->quoted_tables) source(*quoted);
    } else if (const auto* pivot = as<Pivot>(node)) {
      for (const Pivot::Axis& axis : pivot->axes) {
        for (const Pivot::Entry& entry : axis.entries) add_qualifier(entry.alias);
      }
    }
    descend(node);
  }

  void expression(const Expr& node) override {
    if (!node.alias.empty()) names.column_aliases.insert(lower(node.alias));
    names.uses_json |= is<Lambda>(node);
    if (const Call* call = call_of(node)) note_word(call->function.name);
    if (const auto* cast = as<Cast>(node)) note_type(*cast->type);
    descend(node);
  }

 private:
  void add_qualifier(const std::string& name) {
    if (!name.empty()) names.qualifiers.insert(lower(name));
  }

  void add_columns(const Strings& columns) {
    for (const std::string& column : columns) names.column_aliases.insert(lower(column));
  }

  void note_word(const std::string& word) { names.uses_json |= lower(word).contains("json"); }

  void note_type(const DataType& type) {
    if (type.is("GEOMETRY")) add_qualifier(type.name.name);
    for (const std::string& part : type.name.parts()) note_word(part);
    for (const Literal& argument : type.arguments) {
      if (const auto* text = std::get_if<std::string>(&argument.value)) note_word(*text);
    }
    for (const DataType::Member& member : type.members) {
      note_word(member.name);
      note_type(*member.type);
    }
  }
};

}  // namespace

NamesInUse names_in_use(const Query& query) {
  NameCollector collector;
  collector.query(query);
  return std::move(collector.names);
}

}  // namespace reble::syntax
