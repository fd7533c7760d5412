#include "commands/user_query.h"

#include <format>

#include "base/unicode.h"
#include "commands/query_comparison.h"
#include "engine/query_result.h"
#include "project/view_inputs.h"
#include "project/view_versions.h"
#include "publish/refs.h"

namespace reble {

TypedQuery::TypedQuery(Context& context, const std::string& text)
    : context_(context),
      lists_tables_(parse_query(context.engine(), decode_text(text), "query").lists_tables()),
      read_(read_duckdb_query(context.engine(), context.workspace().sources.definitions(),
                              {decode_text(text), "query"})),
      names_(context.table_names()) {
  read_ = ViewInputs(context.engine(), context.warehouse().catalog, names_)
              .written_out(std::move(read_));
  inputs_ = resolve_inputs(read_.facts, names_);
  if (context.arguments().text("as_of").empty()) return;
  for (const auto& [view, version] : view_versions(read_.facts))
    context.report().warn(std::format(
        "--as-of reads the tables of that time through today's SQL of {}", file_in_words(view)));
}

std::vector<TableName> TypedQuery::tables() const {
  return {std::from_range, inputs_ | std::views::transform(&Input::table)};
}

Relation TypedQuery::stage(DuckDbSession& session, const Reader& read) const {
  for (const auto& [spelling, table] : inputs_)
    session.bind_table(spelling, read(table), read_.facts.filter_for(spelling));
  if (context_.caller().confined) session.confine();
  return session.stage(read_.query);
}

Json TypedQuery::result(DuckDbSession& session, const Relation& rows, std::optional<int64_t> limit,
                        bool is_export) {
  Json found = {{"columns", describe_columns(session, rows)}};
  std::vector<Json> fetched =
      fetch_rows(session, is_export ? with_binaries_as_text(rows) : rows,
                 limit.transform([](int64_t n) { return std::min(n, INT64_MAX / 4) + 1; }));
  const bool is_cut = limit && std::ssize(fetched) > *limit;
  if (is_cut) fetched.pop_back();
  found["rows"] = std::move(fetched);
  if (is_cut) found["truncated"] = true;
  return found;
}

Json TypedQuery::compare(const Reader& base, const Reader& branch,
                         std::optional<int64_t> limit) const {
  if (lists_tables_) throw Error(Exit::Usage, "a list of tables cannot be compared");
  std::optional<Error> failure;
  const auto run = [&](const Reader& read) -> Json {
    try {
      // Confinement holds for a whole engine.
      Engine engine(context_.engine().options());
      DuckDbSession session(engine, context_.warehouse().storage);
      return result(session, stage(session, read), limit);
    } catch (const Error& error) {
      if (failure || error.code() == Exit::Interrupted) throw;
      failure = error;
      return {{"error", error.what()}};
    }
  };
  Json sides = {{"base", run(base)}};
  sides["branch"] = run(branch);
  sides["comparison"] = compare_results(sides.at("base"), sides.at("branch"));
  return sides;
}

void warn_of_drift_in(const BranchView& view, const std::vector<TableName>& tables,
                      Report& report) {
  for (const TableName& table : tables) {
    if (view.anchor_token(table) != base_token(view.base(table)))
      report.warn(
          std::format("drift: {} has changed on {} since the branch read it, so a "
                      "difference may come from that",
                      table.text(), view.record().base_ref));
  }
}

}  // namespace reble
