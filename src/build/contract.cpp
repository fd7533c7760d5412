#include "build/contract.h"

#include <format>

#include "base/threads.h"
#include "engine/dialect.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

bool is_exact_number(const Type& type) {
  return type.kind == Kind::Int || type.kind == Kind::Long || type.kind == Kind::Decimal;
}

// Other warehouses have fewer types of number than a translation for DuckDB gives.
bool meets(const Engine& engine, const Type& given, const Type& stated) {
  return given.text() == stated.text() || (engine.options().dialect != kDuckDbDialect &&
                                           ((is_exact_number(given) && is_exact_number(stated)) ||
                                            (given.floating() && stated.floating())));
}

}  // namespace

Type type_of(Engine& engine, const TypedColumn& column) {
  try {
    std::string value = std::format("CAST(NULL AS {})", column.type);
    if (column.is_in_dialect && engine.options().dialect != kDuckDbDialect)
      value = translate_condition(engine, value);
    const Fields described = duck::Connection(engine.database()).describe("SELECT " + value);
    if (described.size() == 1) return described[0].type;
  } catch (const Error& error) {
    if (error.code() == Exit::Usage) throw;
    throw_if_interrupted();
  }
  throw Error(
      Exit::BadModel,
      std::format("column {} is declared as {}, which is no type", column.name, column.type),
      "correct it in the YAML");
}

Relation stage_model(Engine& engine, EngineSession& session, const Model& model,
                     const UserQuery& query) {
  Relation given = session.stage(query);
  if (model.contract.empty()) return given;
  Strings breaches;
  Strings values;
  Relation ordered;
  for (const TypedColumn& stated : model.contract) {
    const Type type = type_of(engine, stated);
    const Field* column = find_named(given.columns, stated.name);
    if (column == nullptr) {
      breaches.push_back(stated.name + " is missing");
    } else if (!meets(engine, column->type, type)) {
      breaches.push_back(
          std::format("{} is {}, and not {}", stated.name, sql::type(column->type), stated.type));
    } else {
      values.push_back(std::format(
          "{} AS c{}",
          session.flavour().cast(std::format("c{}", column - given.columns.data()), type),
          values.size()));
      ordered.columns.push_back({.name = stated.name, .type = type});
    }
  }
  for (const Field& column : given.columns) {
    if (std::ranges::none_of(model.contract, [&](const auto& stated) {
          return same_name(stated.name, column.name);
        }))
      breaches.push_back(column.name + " is not in it");
  }
  if (!breaches.empty())
    throw Error(Exit::BadModel, "its columns break its contract: " + join(breaches, "; "),
                "mend the query, or the columns in its YAML");
  ordered.from = std::format("(SELECT {} FROM {}) AS q", join(values), given.from);
  return ordered;
}

}  // namespace reble
