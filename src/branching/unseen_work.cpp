#include "branching/unseen_work.h"

#include <format>

#include "branching/drift.h"
#include "branching/leaving.h"
#include "branching/lost_models.h"
#include "branching/new_descriptions.h"
#include "branching/other_projects.h"
#include "branching/renaming.h"
#include "branching/test_gate.h"
#include "engine/duckdb/tokens.h"
#include "publish/departures.h"
#include "publish/provenance.h"
#include "publish/take_back.h"

namespace reble {
namespace {

// The message has a place for the models' names.
struct Objection {
  std::string message;
  std::string remedy;  // The usual way out, if there is one besides naming them.
  std::string purpose;

  auto operator<=>(const Objection&) const = default;

  [[nodiscard]] Error about(const Strings& models) const {
    return {Exit::Blocked, replace_all(message, "{models}", join(models)),
            std::format("{}to {} on purpose: reble run --models {}",
                        remedy.empty() ? "" : remedy + "; or, ", purpose, join(models, ","))};
  }
};

// A line for each token, so that a merge tells edits of one line apart.
std::string as_lines(const Model& model) {
  std::string lines = replace_all(model.shape(), ";", "\n") + "\n";
  if (model.kind == ModelKind::Seed) return lines.append(csv_of(model));
  const auto add = [&](std::string_view text) {
    for (const duck::Token& token : duck::tokenise(text))
      lines += (token.text.starts_with('\'') ? std::string(token.text) : lower(token.text)) + "\n";
  };
  add(model.text());
  for (const DefinitionPtr& used : model.uses) {
    lines += std::format("uses\n{}\nas\n", used->key());
    add(used->text);
  }
  return lines;
}

DefinitionPtr namesake_in(const std::optional<Model>& model, const Definition& wanted) {
  if (!model) return nullptr;
  const auto found = std::ranges::find(model->uses, wanted.key(), &Definition::key);
  return found == model->uses.end() ? nullptr : *found;
}

// The base's SQL of a model, where the checkout has other SQL, and how it came there.
class PublishedEdit {
 public:
  PublishedEdit(const Workspace& workspace, const BranchView& view, const Model& model,
                const Provenance& current)
      : workspace_(workspace),
        view_(view),
        model_(model),
        version_(current.version),
        origin_(last_edit(view.base(model.table).table->metadata, view.record().base_ref)
                    .value_or(LastEdit{current.run_id, current.changeset, current.author})),
        published_(sql_of(current)),
        earlier_(workspace.git().read_earlier(origin_.replaced_sql, model.name)) {
    // After a revert, the version that the branch began from is the one that was replaced.
    if (const auto then = provenance_of(view.anchored(model.table));
        then && !then->version.same_as(version_)) {
      if (auto began_from = sql_of(*then)) earlier_ = std::move(began_from);
    }
    in_history_ = workspace.git().has_taken_in(
        model, published_ ? published_->version : version_,
        earlier_ ? std::optional(earlier_->version) : std::nullopt, typed_and_seen());
  }

  [[nodiscard]] bool is_taken_in() const {
    // Only a setting has changed.
    if (in_history_ == true || (published_ && published_->version.same_as(model_.version)))
      return true;
    const auto merged = published_ && earlier_ ? merge_lines(as_lines(*earlier_), as_lines(model_),
                                                             as_lines(*published_))
                                               : std::nullopt;
    if (merged == as_lines(model_)) return true;
    if (!was_there_when_branch_began()) return false;
    // A clean merge that differs shows that the text still has the words which the edit replaced.
    if (in_history_ == false) return is_own() && is_same_change_set() && !merged;
    return is_own() || !merged;
  }

  [[nodiscard]] Objection against_replacing() const {
    return {std::format(
                "this checkout's SQL for {{models}} lacks the edit that run {} of change-set {} "
                "published, and would erase it",
                origin_.run_id, origin_.changeset),
            way_to_take_it_in(), "replace it"};
  }

  [[nodiscard]] Objection against_going_back() const {
    return {"this checkout has SQL for {models} that main has since replaced",
            workspace_.git().has_taken_in(model_, version_, std::nullopt, {}) == true
                ? ""
                : way_to_take_it_in(),
            "go back"};
  }

 private:
  [[nodiscard]] std::optional<Model> sql_of(const Provenance& built) const {
    return workspace_.git().read_earlier(
        recorded_sql(view_.base(model_.table).table->metadata, built.version.source_hash),
        model_.name);
  }

  // The published values from --var, which no commit has, that this checkout sets anew on purpose.
  [[nodiscard]] DefinitionList typed_and_seen() const {
    if (!published_ || !was_there_when_branch_began()) return {};
    DefinitionList seen = published_->uses;
    std::erase_if(seen, [&](const DefinitionPtr& typed) {
      if (typed->supply != Definition::Supply::CommandLine) return true;
      const DefinitionPtr now = workspace_.sources.definitions().find(typed->kind, typed->name);
      const DefinitionPtr replaced = namesake_in(earlier_, *typed);
      const bool is_set_anew = !now || now->supply == Definition::Supply::CommandLine ||
                               now->text == typed->text ||
                               (is_own() && (!replaced || replaced->text != now->text));
      return !is_set_anew;
    });
    return seen;
  }

  [[nodiscard]] bool is_own() const { return origin_.author == workspace_.actor.author; }

  [[nodiscard]] bool is_same_change_set() const {
    const BranchRecord& record = view_.record();
    return record.transient || record.name == record.base_ref
               ? origin_.changeset == record.base_ref
               : std::ranges::contains(record.bindings, origin_.changeset, &Binding::changeset);
  }

  [[nodiscard]] bool was_there_when_branch_began() const {
    const TableState anchored = view_.anchored(model_.table);
    const auto then = provenance_of(anchored);
    if (then) return then->version.same_as(version_);
    return rows_version(anchored) == rows_version(view_.base(model_.table));
  }

  [[nodiscard]] std::string way_to_take_it_in() const {
    if (!is_own() && in_history_ == false) return "update the checkout (git pull) and run again";
    if (is_own())
      return "update the checkout if it lacks the SQL that reble log TABLE --sql shows, and run "
             "again";
    return "update the checkout with the published SQL, which reble log TABLE --sql shows, and run "
           "again";
  }

  const Workspace& workspace_;
  const BranchView& view_;
  const Model& model_;
  ModelVersion version_;
  LastEdit origin_;
  std::optional<Model> published_;
  std::optional<Model> earlier_;
  std::optional<bool> in_history_;
};

// Whether the very change that was reverted, and no other, has been started again on a branch,
// where it is reviewed.
bool is_second_attempt(const Workspace& workspace, const BranchView& view, const Model& model) {
  const auto anchored = provenance_of(view.anchored(model.table));
  const bool is_inherited =
      (anchored && anchored->version.same_as(model.version)) ||
      (workspace.git().version_before(model) && !workspace.git().shows_edit(model));
  const auto is_another_edit = [&](const Model* other) {
    const TableState base = view.base(other->table);
    return differs_from(*other, base, workspace.git()) &&
           !(base.table &&
             was_reverted(base.table->metadata, other->version, view.record().base_ref));
  };
  return !is_inherited &&
         std::ranges::none_of(workspace.project().models_of(view.record().scope),
                              is_another_edit) &&
         std::ranges::any_of(view.catalog().state().log(), [&](const LoggedPromote& promote) {
           return promote.reverted_ms != 0 && promote.author == workspace.actor.author &&
                  std::ranges::contains(view.record().bindings, promote.changeset,
                                        &Binding::changeset);
         });
}

// Whether the checkout's own files are ones that the base has moved on from, or were edited beside
// an edit that the base has had since the branch began.
bool undoes_files(const Workspace& workspace, const BranchView& view, const Model& model,
                  const Provenance& current) {
  const Properties files = versions_of_files(workspace, model);
  const auto then = provenance_of(view.anchored(model.table));
  const bool is_old =
      are_superseded(view.base(model.table).table->metadata, files, view.record().base_ref);
  return std::ranges::any_of(files, [&](const auto& file) {
    const auto& [name, version] = file;
    const std::string published = property(current.files, name, version);
    return !version.empty() && version != published && workspace.git().is_in_checkout(name) &&
           (is_old || (then && property(then->files, name, published) != published));
  });
}

// Whether it counts as edited only because a setting has changed, which no commit has.
bool has_uncommitted_setting(const Workspace& workspace, const BranchView& view,
                             const Model& model) {
  const TableState base = view.base(model.table);
  const auto built = provenance_of(base);
  if (workspace.git().has_committed_settings()) return false;
  if (model.is_from_dbt()) return true;
  // The file gives a seed its types and descriptions, and a folder its namespace.
  if (model.kind == ModelKind::Seed) return true;
  if (model.moves_to && model.moves_to->space != model.table.space) return true;
  if (!built) return model.table.space != workspace.settings.space;
  if (built->version.same_as(model.version)) return false;
  const auto published = workspace.git().read_earlier(
      recorded_sql(base.table->metadata, built->version.source_hash), model.name);
  return published && !published->version.same_as(built->version);
}

std::optional<Objection> objection_to(const Workspace& workspace, const BranchView& view,
                                      const Model& model, bool is_refresh) {
  const TableState base = view.base(model.table);
  if (is_named(view, model)) return std::nullopt;
  if (const std::string why = why_name_is_given_up(workspace, view, model); !why.empty())
    return Objection{"this checkout has {models}, whose table " + why,
                     "update the checkout (git pull) and run again", "publish it under that name"};
  if (!base.table || is_retired(base)) return std::nullopt;
  const TableMetadata& table = base.table->metadata;
  const std::string& base_ref = view.record().base_ref;
  auto current = provenance_of(base);
  if (!current) current = last_promoted(table, base_ref);

  if (holds_foreign_rows(workspace, view, model))
    return Objection{
        model.step ? "publishing {models} would carry on a table that no model built"
                   : "publishing {models} would replace the rows of a table that no model built",
        model.is_from_dbt() ? "if dbt built it, and is to stop doing so, list it under "
                              "lineage.take_over in reble.yml, where * stands for any"
                            : "give the model another name",
        "take the table over"};
  if (current && !is_refresh && undoes_files(workspace, view, model, *current))
    return Objection{"this checkout has files for {models} that main has since replaced",
                     "update the checkout and run again", "replace main's"};
  if (descriptions_collide(workspace, view, model))
    return Objection{"main has had other descriptions of {models} since the branch began",
                     "update the checkout (git pull) and run again", "replace them"};
  if (current && current->version.same_as(model.version)) return std::nullopt;
  // A revert leaves the files alone, so the next run finds them edited.
  if (was_reverted(table, model.version, base_ref)) {
    if (!is_second_attempt(workspace, view, model))
      return Objection{"this checkout has SQL for {models} that was published and then reverted",
                       "restore the earlier SQL or mend it, and run again", "publish it again"};
    workspace.report.warn(
        std::format("this SQL of {} was published before, and reverted", model.name));
  }
  if (!current) return std::nullopt;
  const Model as_published = before_rename(workspace, model);
  const PublishedEdit edit(workspace, view, as_published, *current);
  if (is_behind(workspace, view, model)) return edit.against_going_back();
  return edit.is_taken_in() ? std::nullopt : std::optional(edit.against_replacing());
}

std::optional<Error> find_uncommitted(const Workspace& workspace, const BranchView& view,
                                      const ModelList& models, bool is_refresh) {
  Strings names;
  for (const Model* model : models) {
    const Reason staleness = check_staleness(workspace, view, *model);
    const bool is_described = !is_refresh && has_other_descriptions(view, *model) &&
                              !has_outdated_descriptions(workspace, view, *model);
    if ((staleness.is_edit() || is_described || model->moves_to ||
         (staleness.cause == Cause::CheckoutFileChanged && !is_refresh)) &&
        !is_named(view, *model) &&
        (workspace.git().is_committed(*model) == false ||
         has_uncommitted_setting(workspace, view, *model)))
      names.push_back(model->name);
  }
  ModelList checked = models;
  checked.append_range(workspace.project().inline_models());
  Strings lifted = workspace.git().checks_lifted(checked);
  if (!workspace.loaded_tests) lifted.append_range(tests_lifted(workspace));
  if (names.empty() && !lifted.empty())
    return Error(Exit::Blocked,
                 std::format("a run on {} publishes at once, and an edit that is not committed "
                             "changes or removes the checks of {}",
                             view.record().base_ref, join(lifted)),
                 "restore them, or commit that edit");
  if (names.empty()) return std::nullopt;
  return Objection{
      std::format("a run on {} publishes at once, and the edit to {{models}} is not committed",
                  view.record().base_ref),
      "try it on a branch (git switch -c NAME), or commit it", "publish it as it is"}
      .about(names);
}

}  // namespace

bool is_named(const BranchView& view, const Model& model) {
  const auto named = view.record().named.find(model.table);
  return named != view.record().named.end() && named->second == base_fingerprint(view, model.table);
}

bool is_behind(const Workspace& workspace, const BranchView& view, const Model& model) {
  const TablePtr table = view.catalog().table(model.table);
  return table && is_superseded(table->metadata, model.version, view.record().base_ref) &&
         !other_owner(workspace, table) &&
         base_fingerprint(view, model.table) != model.version.fingerprint &&
         !workspace.git().shows_edit(model);
}

std::vector<Error> find_unseen_work(const Workspace& workspace, const BranchView& view,
                                    const ModelList& models, bool is_refresh) {
  std::map<Objection, Strings> found;
  std::vector<Error> errors;
  for (const Model* model : models) {
    if (auto trespass = find_trespass(workspace, view, *model)) {
      errors.push_back(std::move(*trespass));
    } else if (const auto objection = objection_to(workspace, view, *model, is_refresh)) {
      found[*objection].push_back(model->name);
    }
  }
  for (const auto& [objection, names] : found) errors.push_back(objection.about(names));
  return errors;
}

void refuse_unseen_work(const Workspace& workspace, const BranchView& view, const ModelList& models,
                        bool is_refresh) {
  const std::vector<Error> errors = find_unseen_work(workspace, view, models, is_refresh);
  if (!errors.empty()) throw Error(errors.front());
}

std::vector<Error> find_refusals(const Workspace& workspace, CatalogView& catalog,
                                 const Target& target, BranchRecord record, const ModelList& models,
                                 bool is_refresh) {
  if (!target.is_base) bind(record, target.binding);
  const BranchView view(catalog, std::move(record));
  std::vector<Error> found =
      find_unseen_work(workspace, view, models, target.is_base && is_refresh);
  if (!target.is_base || target.is_deliberate) return found;
  if (const auto uncommitted = find_uncommitted(workspace, view, models, is_refresh))
    found.push_back(*uncommitted);
  return found;
}

}  // namespace reble
