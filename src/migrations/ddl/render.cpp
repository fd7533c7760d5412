#include "migrations/ddl/render.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/error.h"

namespace reble::ddl {
namespace {

template <typename Range, typename Render>
std::string each(const Range& items, Render render, std::string_view separator = ", ") {
  return join(items | std::views::transform(render), separator);
}

std::string name(const std::string& text) {
  const bool plain = !text.empty() && underscored(text) == text && std::isdigit(text[0]) == 0 &&
                     !same_name(text, "if") && !same_name(text, "column");
  return plain ? text : "`" + replace_all(text, "`", "``") + "`";
}

std::string dotted(const Strings& parts) { return each(parts, name, "."); }

std::string string(std::string text) {
  for (const auto& [from, to] :
       {std::pair{"\\", R"(\\)"}, {"'", R"(\')"}, {"\n", R"(\n)"}, {"\r", R"(\r)"}})
    text = replace_all(text, from, to);
  return "'" + text + "'";
}

std::string type(const Type& of);

std::string definition(const Field& field) {
  return type(field.type) + (field.required ? " NOT NULL" : "") +
         (field.doc.empty() ? "" : " COMMENT " + string(field.doc));
}

std::string type(const Type& of) {
  switch (of.kind) {
    case Kind::Long: return "bigint";
    case Kind::Timestamp: return "timestamp_ntz";
    case Kind::TimestampTz: return "timestamp";
    case Kind::List: return std::format("array<{}>", definition(of.fields[0]));
    case Kind::Map:
      return std::format("map<{}, {}>", type(of.fields[0].type), definition(of.fields[1]));
    case Kind::Struct:
      return std::format("struct<{}>", each(of.fields, [](const Field& field) {
                           return name(field.name) + ": " + definition(field);
                         }));
    default: return of.text();
  }
}

std::string term(LayoutTerm of) {
  of.column = name(of.column);
  return to_text(of);
}

std::string named_term(const NamedTerm& field) {
  return term(field.term) + (field.name.empty() ? "" : " AS " + name(field.name));
}

std::string properties(const Properties& values) {
  return std::format("TBLPROPERTIES ({})", each(values, [](const auto& entry) {
                       return string(entry.first) + " = " + string(entry.second);
                     }));
}

std::string position(const Position& at) {
  if (at.first) return " FIRST";
  return at.after.empty() ? "" : " AFTER " + name(at.after);
}

struct Alteration {
  static std::string column(const ColumnPath& path, const std::string& change) {
    return "ALTER COLUMN " + dotted(path) + change;
  }
  std::string operator()(const AddColumn& add) const {
    return std::format("ADD COLUMN {}{}{}{} {}{}", add.if_not_exists ? "IF NOT EXISTS " : "",
                       dotted(add.parent), add.parent.empty() ? "" : ".", name(add.field.name),
                       definition(add.field), position(add.position));
  }
  std::string operator()(const DropColumn& drop) const {
    return std::format("DROP COLUMN {}{}", drop.if_exists ? "IF EXISTS " : "", dotted(drop.path));
  }
  std::string operator()(const RenameColumn& rename) const {
    return std::format("RENAME COLUMN {} TO {}", dotted(rename.path), name(rename.name));
  }
  std::string operator()(const SetType& set) const {
    return column(set.path, " TYPE " + type(set.type));
  }
  std::string operator()(const SetComment& set) const {
    return column(set.path, " COMMENT " + string(set.doc));
  }
  std::string operator()(const SetRequired& set) const {
    return column(set.path, set.required ? " SET NOT NULL" : " DROP NOT NULL");
  }
  std::string operator()(const MoveColumn& move) const {
    return column(move.path, position(move.position));
  }
  std::string operator()(const SetIdentifier& set) const {
    return "SET IDENTIFIER FIELDS " + each(set.paths, dotted);
  }
  std::string operator()(const DropIdentifier& drop) const {
    return "DROP IDENTIFIER FIELDS " + each(drop.paths, dotted);
  }
  std::string operator()(const AddPartitionField& add) const {
    return "ADD PARTITION FIELD " + named_term(add.field);
  }
  std::string operator()(const DropPartitionField& drop) const {
    return "DROP PARTITION FIELD " + term(drop.term);
  }
  std::string operator()(const SetWriteOrder& order) const {
    return order.terms.empty() ? "WRITE LOCALLY UNORDERED"
                               : "WRITE LOCALLY ORDERED BY " + each(order.terms, term);
  }
  std::string operator()(const SetProperties& set) const { return "SET " + properties(set.values); }
  std::string operator()(const RemoveProperties& unset) const {
    return std::format("UNSET TBLPROPERTIES ({})", each(unset.keys, string));
  }
  std::string operator()(const auto& /*other*/) const {
    throw Error("this statement has no rendering");
  }
};

}  // namespace

std::string render_name(const std::string& text) { return name(text); }

std::string render_name(const std::vector<const Field*>& path) {
  return each(path, [](const Field* field) { return name(field->name); }, ".");
}

std::string render(const Statement& statement) {
  const std::string table = dotted(statement.table);
  if (const auto* drop = std::get_if<DropTable>(&statement.action))
    return std::format("DROP TABLE {}{}", drop->if_exists ? "IF EXISTS " : "", table);
  const auto* create = std::get_if<CreateTable>(&statement.action);
  if (create == nullptr || !create->query.empty())
    return std::format("ALTER TABLE {} {}", table, std::visit(Alteration(), statement.action));
  const auto column = [](const Field& field) {
    return std::format("  {} {}", name(field.name), definition(field));
  };
  std::string text = std::format("CREATE TABLE {}{} (\n{}\n) USING iceberg",
                                 create->if_not_exists ? "IF NOT EXISTS " : "", table,
                                 each(create->columns, column, ",\n"));
  if (!create->partition_by.empty())
    text += std::format("\nPARTITIONED BY ({})", each(create->partition_by, named_term));
  if (!create->location.empty()) text += "\nLOCATION " + string(create->location);
  if (!create->properties.empty()) text += "\n" + properties(create->properties);
  return text;
}

}  // namespace reble::ddl
