#include "project/project_query.h"

#include "base/ids.h"
#include "engine/dialect.h"

namespace reble {

QueryFacts analyse_text(Engine& engine, const std::string& text, const std::string& origin) {
  if (engine.options().dialect == kDuckDbDialect) return analyse(parse_query(engine, text, origin));
  const Translation translation = translate_query(engine, text, origin);
  // Another engine may still run what DuckDB cannot, and then nothing is known of its columns.
  QueryFacts facts{.tables = translation.tables,
                   .reads_any_column = true,
                   .minds_order = true,
                   .obstacle = translation.obstacle};
  if (facts.obstacle.empty()) {
    try {
      facts = analyse(parse_query(engine, translation.sql, "its translation"));
      facts.translation = translation.sql;
      facts.untested = translation.untested;
    } catch (const Error& error) {
      if (error.code() != Exit::BadModel) throw;
      facts.obstacle =
          std::string("cannot be translated for DuckDB, which refuses ") + error.what();
    }
  }
  // A translation can lose a difference that the query's own engine would show.
  facts.shape = sha256_hex(translation.canonical);
  if (facts.untracked.empty()) facts.untracked = translation.untracked;
  for (const std::string& call : translation.untracked)
    facts.clock = std::max(facts.clock, clock_use_of(trim(call, "()")));
  return facts;
}

UserQuery query_of(std::string text, const std::string& origin, const QueryFacts& facts) {
  if (facts.translation.empty() && facts.obstacle.empty())
    return {std::move(text), origin, facts.columns_vary};
  return {facts.translation, origin,         facts.columns_vary,
          std::move(text),   facts.obstacle, facts.untested};
}

}  // namespace reble
