#include "project/view_dialects.h"

#include <array>
#include <format>
#include <ranges>

#include "engine/dialect.h"

namespace reble {
namespace {

// Those with a list of tested constructs, in the order in which they are tried.
constexpr auto kViewDialects =
    std::to_array<std::string_view>({"spark", "trino", "databricks", "snowflake", "bigquery",
                                     "postgres", "redshift", "clickhouse", "mysql", "sqlite"});

constexpr const char* kViewDialectHint =
    "give the view SQL in the dialect duckdb, or write its query as a model";

class ViewTranslator {
 public:
  explicit ViewTranslator(Engine& engine) : options_(engine.options()) {}

  std::string translate(const View::Text& text) {
    const std::scoped_lock lock(mutex_);
    const std::pair key(text.dialect, text.sql);
    if (const auto known = translations_.find(key); known != translations_.end())
      return known->second;
    // An engine reads one dialect. It starts nothing but SQLGlot here.
    options_.dialect = text.dialect;
    Engine& reader = readers_.try_emplace(text.dialect, options_).first->second;
    const std::string origin = std::format("its {} SQL", text.dialect);
    const Translation translation = translate_query(reader, text.sql, origin);
    if (!translation.obstacle.empty()) throw Error(Exit::BadModel, translation.obstacle).at(origin);
    refuse_untested(reader, translation.untested, "DuckDB", origin);
    return translations_[key] = translation.sql;
  }

 private:
  EngineOptions options_;
  std::mutex mutex_;
  std::map<std::string, Engine> readers_;
  std::map<std::pair<std::string, std::string>, std::string> translations_;
};

}  // namespace

std::string view_in_duckdb_sql(Engine& engine, const View& view) {
  const auto text_in = [&](std::string_view dialect) {
    return std::ranges::find(view.texts, dialect, &View::Text::dialect);
  };
  if (const auto own = text_in(kDuckDbDialect); own != view.texts.end()) return own->sql;
  const std::string subject = std::format(
      "the view {} has SQL for {}", view.name.text(),
      view.texts.empty() ? "no engine"
                         : join(view.texts | std::views::transform(&View::Text::dialect), " and "));
  Strings problems;
  std::string hint = kViewDialectHint;
  for (const std::string_view dialect : kViewDialects) {
    const auto text = text_in(dialect);
    if (text == view.texts.end()) continue;
    try {
      return engine.shared<ViewTranslator>().translate(*text);
    } catch (const Error& error) {
      // In a project of DuckDB's dialect, Python is otherwise needed only for Spark.
      if (error.code() != Exit::BadModel)
        throw Error(error.code(), error.what(),
                    replace_all(error.hint(), "spark extra", "dialects extra"))
            .at(subject);
      if (problems.empty() && error.hint().contains("allow_untested"))
        hint += "; or " + error.hint();
      problems.emplace_back(error.what());
    }
  }
  throw Error(Exit::BadModel,
              std::format("{}, which reble cannot run{}{}", subject, problems.empty() ? "" : ": ",
                          join(problems, "; ")),
              hint);
}

}  // namespace reble
