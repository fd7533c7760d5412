#include <format>

#include "build/memory/step.h"
#include "diff/row_patch.h"

// Puts each of the query's rows in place of the table's rows with its key.
namespace reble {

Written step_merge(Stepper& step) {
  const Strings& names = step.job.model.key;
  if (!step.start) return step.add(step.query_rows(), names);
  const std::vector<size_t> key = step.positions_of(names);
  step.keep("__reble_source", step.query_rows());
  refuse_repeats(step.session, "__reble_source", step.columns(), key);

  TableEditor editor = step.editor();
  const std::string same_key = step.same_key("__reble_source", key);
  // A row that is there already stays, with the values of any columns that the query has given up.
  step.keep("__reble_matched",
            std::format("SELECT t.file, t.pos, s.rowid AS source, {} AS differs FROM {} JOIN "
                        "__reble_source AS s ON {}",
                        step.differs(step.given_positions()), editor.rows(), same_key));
  step.keep("__reble_settled",
            "SELECT source FROM __reble_matched GROUP BY source HAVING count(*) = 1 AND NOT "
            "bool_or(differs)");
  const Json counts = step.session.rows(
      "SELECT (SELECT count(*) FROM __reble_source), count(DISTINCT source), "
      "(SELECT count(*) FROM __reble_settled) FROM __reble_matched")[0];
  const int64_t matched = counts[1];
  return {
      editor.write("SELECT file, pos FROM __reble_matched ANTI JOIN __reble_settled USING (source)",
                   std::format("SELECT {} FROM __reble_source AS s ANTI JOIN __reble_settled AS t "
                               "ON t.source = s.rowid",
                               step.all("s.")),
                   TableEditor::Removal::Mark),
      {{Cause::RowsAdded, "", counts[0].get<int64_t>() - matched},
       {Cause::RowsReplaced, "", matched - counts[2].get<int64_t>()}}};
}

}  // namespace reble
