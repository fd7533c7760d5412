#include "migrations/step.h"

#include <format>

#include "migrations/apply.h"
#include "migrations/context_calls.h"
#include "migrations/ddl/script.h"
#include "migrations/table_moves.h"
#include "migrations/undo.h"

namespace reble {
namespace {

// A history replayed from nothing also names tables that were there before it.
bool is_about_unknown_table(const Draft& draft, const Error& error) {
  return draft.options().from_nothing && error.type() == "NoSuchTableError";
}

class PythonRun {
 public:
  PythonRun(const Migrator& migrator, const Step& step, Draft& draft, const LiveAccess* live)
      : migrator_(migrator), step_(step), draft_(draft), live_(live) {}

  void go_live() {
    if (live_ == nullptr) {
      fatal_ = Error(step_.revision.origin + " uses PyIceberg directly").as(kReplayStopped);
      throw Error(*fatal_);
    }
    if (!std::exchange(is_live_, true)) guarded(live_->begin);
    guarded([&] { live_->flush(draft_); });
  }

  [[nodiscard]] bool is_live() const { return is_live_; }

  void run(const Strings& methods) {
    try {
      migrator_.python().ask({{"op", "run_revision"},
                              {"path", step_.revision.path.string()},
                              {"methods", methods},
                              {"preview", live_ == nullptr},
                              {"namespace", migrator_.space},
                              {"catalog", migrator_.catalog_address}},
                             [&](const Json& call) { return serve(call); });
    } catch (const PythonError& error) {
      if (!fatal_) fail(error);
    }
    if (fatal_ && outcome_unknown_) throw UnknownOutcome(fatal_->what(), fatal_->hint());
    if (fatal_) throw Error(*fatal_);
  }

 private:
  // A commit that fails ends the revision, even one that catches the exception.
  void guarded(const std::function<void()>& commit) {
    try {
      commit();
    } catch (const Error& error) {
      fatal_ = error;
      outcome_unknown_ = dynamic_cast<const UnknownOutcome*>(&error) != nullptr;
      throw;
    }
  }

  Json serve(const Json& call) {
    if (fatal_) throw Error(*fatal_);
    if (call.at("call") == "go_live") {
      go_live();
      return nullptr;
    }
    Json result;
    try {
      result = serve_context_call(draft_, call, step_.record.partial);
    } catch (const Error& error) {
      refused_ = error;
      if (is_live_) draft_.clear();
      if (!is_about_unknown_table(draft_, error) || call.at("call") == "schema") throw;
    }
    if (is_live_) go_live();
    return result;
  }

  [[noreturn]] void fail(const PythonError& error) const {
    const std::string place =
        step_.revision.origin + (error.line() > 0 ? std::format(":{}", error.line()) : "");
    if (!error.traceback().empty())
      migrator_.report.event("revision.traceback", {{"text", error.traceback()}});
    if (error.code() == Exit::Interrupted) throw Error(error);
    if (refused_ && std::string_view(error.what()).starts_with(refused_->what()))
      throw refused_->as(error.type()).at(place);
    throw RevisionRaised(Error(error.what(), error.hint()).as(error.type()).at(place));
  }

  const Migrator& migrator_;
  const Step& step_;
  Draft& draft_;
  const LiveAccess* live_;
  bool is_live_ = false;
  bool outcome_unknown_ = false;
  std::optional<Error> fatal_;
  std::optional<Error> refused_;
};

// A replay leaves these out. What a query read may be gone by now, so the table that it made is
// checked against the shape that was recorded.
bool is_about_rows(const Action& action) {
  if (const auto* create = std::get_if<CreateTable>(&action)) return !create->query.empty();
  return std::holds_alternative<InsertRows>(action) || std::holds_alternative<ChangeRows>(action) ||
         std::holds_alternative<OverwriteRows>(action) || std::holds_alternative<MergeRows>(action);
}

void apply_all(Draft& draft, const Statements& statements) {
  for (const Statement& statement : statements) {
    try {
      if (!is_about_rows(statement.action) || !draft.options().from_nothing)
        apply(draft, statement);
    } catch (const Error& error) {
      if (!is_about_unknown_table(draft, error)) throw;
    }
  }
}

// Throws Error if the step is a downgrade that cannot be had.
ddl::Script script_of(const Step& step) {
  const std::string& origin = step.revision.origin;
  ddl::Script script = ddl::parse_script(step.revision.text, origin);
  using enum ddl::Script::Downgrade;
  if (!step.upgrade && script.downgrade_kind == Never)
    throw Error(origin + " says that it is never undone, so nothing was rolled back")
        .as("NotImplementedError");
  if (!step.upgrade && script.downgrade_kind == Derived && step.record.undo.is_null()) {
    throw Error(origin + " was stamped and never run, so no inverse can be derived",
                "write a '-- downgrade' section in it, and roll back with --allow edited")
        .as("NotImplementedError");
  }
  return script;
}

std::string direction(const Step& step) { return step.upgrade ? "upgrade" : "downgrade"; }

// A later statement may rename a new table, whose files are written by then. So where the catalog
// minds, a preview first finds the name that it ends up with.
void draft_statements(Draft& draft, const Statements& statements) {
  const auto creates_table = [](const Statement& statement) {
    return std::holds_alternative<CreateTable>(statement.action);
  };
  if (draft.stages_tables() && std::ranges::any_of(statements, creates_table)) {
    DraftOptions options = draft.options();
    options.preview = true;
    options.is_committed_later = false;
    Report unheard;
    Draft ahead(draft.warehouse(), draft.engine(), unheard, options, draft.overlay());
    ahead.revivable = draft.revivable;
    apply_all(ahead, statements);
    draft.names_to_commit = names_for_new_tables(ahead);
  }
  apply_all(draft, statements);
}

// Returns whether it has used PyIceberg directly. Python may do anything, so it is run a second
// time only if a new table turns out to have been started under the wrong name.
bool draft_python(const Migrator& migrator, const Step& step, Draft& draft,
                  const LiveAccess* live) {
  const auto run_once = [&] {
    PythonRun run(migrator, step, draft, live);
    run.run(live != nullptr ? Strings{"pre_" + direction(step), direction(step)}
                            : Strings{direction(step)});
    return run.is_live();
  };
  const Draft::Savepoint start = draft.savepoint();
  if (run_once()) return true;
  const auto is_misnamed = [&](const DraftTable& table) {
    return !table.before() && !table.dropped() && table.started_as != name_to_commit(draft, table);
  };
  if (!draft.stages_tables() || std::ranges::none_of(draft.tables(), is_misnamed)) return false;
  draft.names_to_commit = names_for_new_tables(draft);
  draft.return_to(start);
  return run_once();
}

}  // namespace

std::string with_type(const Error& error) {
  const bool is_exception = dynamic_cast<const RevisionRaised*>(&error) != nullptr;
  return (is_exception && !error.type().empty() ? error.type() + ": " : "") + error.what();
}

DraftOptions options_for(const Migrator& migrator, const Step& step) {
  DraftOptions options = migrator.draft_options();
  options.exact_names = step.revision.is_python;
  return options;
}

bool is_never_undone(const Revision& revision) {
  return !revision.is_python && ddl::parse_script(revision.text, revision.origin).downgrade_kind ==
                                    ddl::Script::Downgrade::Never;
}

void check_loads(const Migrator& migrator, Step& step) {
  if (!step.revision.is_python) {
    script_of(step);
  } else if (!import_revision(migrator, step.revision)) {
    throw Error(step.revision.origin + " has no Migration class");
  }
}

void draft_step(const Migrator& migrator, const Step& step, Draft& draft, const LiveAccess* live) {
  const ddl::Script script = step.revision.is_python ? ddl::Script() : script_of(step);
  if (!step.upgrade && !step.revision.is_python &&
      script.downgrade_kind == ddl::Script::Downgrade::Derived) {
    try {
      apply_undo(draft, step.record.undo, step.accept_lost_values);
    } catch (const Error& error) {
      throw error.at(step.revision.origin);
    }
    return;
  }
  if (!step.upgrade) draft.revivable = dropped_columns(draft, step.record.undo);
  bool is_too_late = false;
  if (step.revision.is_python) {
    is_too_late = draft_python(migrator, step, draft, live);
  } else {
    draft_statements(draft, step.upgrade ? script.upgrade : script.downgrade);
  }
  check_revived_columns(draft, step.accept_lost_values || is_too_late);
}

void run_post_hook(const Migrator& migrator, const Step& step, const LiveAccess& live) {
  if (!step.revision.is_python) return;
  try {
    Draft draft(migrator.warehouse, migrator.engine, migrator.report, options_for(migrator, step));
    PythonRun run(migrator, step, draft, &live);
    run.go_live();
    run.run({"post_" + direction(step)});
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    migrator.report.warn(std::format("the post_{} hook of {} failed: {}", direction(step),
                                     step.revision.version, with_type(error)));
  }
}

}  // namespace reble
