#include "migrations/check.h"

#include <format>

#include "migrations/ddl/render.h"
#include "migrations/generate/autogenerate.h"
#include "migrations/workflows.h"

namespace reble {
namespace {

std::string why_stopped(const Preview& replay) {
  if (replay.error) return replay.error->what();
  return std::ranges::find(replay.steps, true, &StepPreview::live)->version +
         " uses PyIceberg directly";
}

// Replaying the history gives the tables that it created. For those that were there before it, and
// where it cannot be replayed, the shapes that our own runs recorded stand in.
Shapes expected_shapes(const Migrator& migrator, const Standing& standing) {
  const Records& records = standing.records();
  Shapes shapes = records.ledger.shapes(records.rows);
  if (std::ranges::contains(standing.problems(), "missing", &Problem::kind)) return shapes;
  std::vector<Step> applied;
  for (const Revision& revision : standing.revisions()) {
    if (records.is_applied(revision.version)) applied.push_back({revision});
  }
  const Preview replay = preview(migrator, applied, {}, true);
  if (!replay.complete()) {
    migrator.report.warn(
        std::format("the history could not be replayed ({}), so drift was checked in {} only",
                    why_stopped(replay), counted(std::ssize(shapes), "table")));
    return shapes;
  }
  for (const auto& [name, table] : replay.tables) {
    if (table) shapes[name] = shape_of(table->metadata);
  }
  return shapes;
}

void check_history(const Migrator& migrator, const Standing& standing,
                   std::vector<Problem>& problems) {
  for (const auto& [name, expected] : expected_shapes(migrator, standing)) {
    const TablePtr live = migrator.warehouse.catalog.load_table(name);
    for (const std::string& drift :
         live ? find_drift(expected, shape_of(live->metadata)) : Strings{"it does not exist"}) {
      problems.push_back(
          {"drift", std::format("table {} has drifted from the history: {}", name.text(), drift),
           "undo that change, or write it as a revision and stamp that"});
    }
  }
}

void check_contracts(const Migrator& migrator, const TableOverlay& tables,
                     const std::vector<Contract>& contracts, std::vector<Problem>& problems) {
  for (const Contract& contract : contracts) {
    DraftOptions options = migrator.draft_options();
    options.preview = true;
    Report unheard;
    Draft draft(migrator.warehouse, migrator.engine, unheard, options, tables);
    for (const Edit& edit : autogenerate(draft, {contract}, {})) {
      const auto* add = std::get_if<AddColumn>(&edit.forward.action);
      if (add != nullptr &&
          contract.may_be_absent.contains(join(add->parent, ".") +
                                          (add->parent.empty() ? "" : ".") + add->field.name))
        continue;
      const bool is_new = std::holds_alternative<CreateTable>(edit.forward.action);
      problems.push_back(
          {"contract",
           std::format("table {} does not meet {}: {}", join(contract.table, "."), contract.origin,
                       is_new ? "it does not exist" : "it needs " + ddl::render(edit.forward)),
           "write the revision with --autogenerate, or correct the contract"});
      if (is_new) break;
    }
  }
}

}  // namespace

std::vector<Problem> check_migrations(const Migrator& migrator, const Standing& standing,
                                      const std::vector<Contract>& contracts) {
  std::vector<Problem> problems = standing.problems();
  for (const std::string& file : standing.skipped_files())
    problems.push_back({"invalid", file + " has no Migration class, and would never run",
                        "write the class, or give the file a name without a number"});
  if (const auto& open = standing.unfinished(); open && !open->is_recorded) {
    if (!open->live)
      problems.push_back({"partial", open->version + " was cut off halfway, or is still running",
                          "run that command again to finish it"});
    return problems;
  }
  check_history(migrator, standing, problems);

  std::vector<Step> pending = standing.pending("");
  const size_t before = problems.size();
  for (Step& step : pending) {
    try {
      check_loads(migrator, step);
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;
      problems.push_back({"invalid", error.what(), error.hint()});
    }
  }
  if (problems.size() > before) return problems;
  const Preview replay = preview(migrator, pending);
  if (replay.error) {
    problems.push_back({"invalid", replay.error->what(), replay.error->hint()});
  } else if (replay.complete()) {
    check_contracts(migrator, replay.tables, contracts, problems);
  } else {
    migrator.report.warn(why_stopped(replay) +
                         ", so the revisions after it and the contracts were not checked");
  }
  return problems;
}

}  // namespace reble
