#include "build/decide.h"

#include "project/view_versions.h"

namespace reble {
namespace {

using Finding = std::optional<Reason>;

Finding changed_view(const Situation& situation, const Provenance& build) {
  const Strings views = changed_views(situation.files, build.files);
  return views.empty() ? Finding() : Reason{Cause::FileChanged, file_in_words(views.front())};
}

Finding changed_input(const Model& model, const Situation& situation, const Provenance& build) {
  // First, since it may be why the inputs are others.
  if (Finding view = changed_view(situation, build)) return view;
  for (const Input& input : model.inputs) {
    const InputVersion& now = situation.inputs.at(input.table);
    const InputVersion* recorded = build.read_of(input.table, now.uuid);
    const InputVersion read = recorded == nullptr ? InputVersion() : *recorded;
    if (read == now) continue;
    if (read.uuid != now.uuid)
      return Reason{now.uuid.empty() ? Cause::InputGone : Cause::InputReplaced, input.label()};
    return Reason{read.rows == now.rows ? Cause::InputColumns : Cause::InputRows, input.label()};
  }
  const Strings files = changed_files(situation.files, build);
  if (files.empty()) return std::nullopt;
  const auto edited = std::ranges::find_if(
      files, [&](const std::string& file) { return situation.files_in_checkout.contains(file); });
  return edited == files.end() ? Reason{Cause::FileChanged, files.front()}
                               : Reason{Cause::CheckoutFileChanged, *edited};
}

Reason passage_of_time(const Model& model, const Situation& situation, const Provenance& build) {
  if (model.refresh_always) return {Cause::RefreshAlways};
  if (!model.facts.unversioned.empty()) return {Cause::Unversioned, join(model.facts.unversioned)};
  for (const auto& [name, version] : situation.files) {
    if (!build.files.contains(name)) return {Cause::FileUnrecorded, name};
    if (version != build.files.at(name)) return {Cause::FileMissing, name};
  }
  if (model.time && build.memory && build.memory->has_later_rows &&
      interval_start(model.time->unit, situation.now_ms) > build.memory->covered.until_ms)
    return {Cause::LaterRows};
  if (model.ignores_clock) return {};
  if (model.facts.clock == ClockUse::Instant) return {Cause::TimeOfDay};
  return {build.day == situation.day ? Cause::UpToDate : Cause::NewDay};
}

bool is_unfinished(const Provenance& build) {
  return build.memory && !build.memory->pending.empty();
}

// Such a draft stands for the base's rows, and need be no fresher than those.
bool only_describes(const Situation& situation) {
  return situation.draft && situation.draft->build &&
         situation.draft->build->describes == Describes::Only &&
         !situation.has_input_changed_by_branch;
}

// A model has come or gone, so that a bare name in the same SQL now means another table.
bool has_rebound_name(const Model& model, const Provenance& build) {
  return std::ranges::any_of(model.inputs, [&](const Input& input) {
    if (input.spelling.size() > 1 || build.inputs.contains(input.table.text())) return false;
    const auto parent = std::ranges::find(model.parents, input.table, &Model::table);
    if (parent != model.parents.end() && (*parent)->moves_to &&
        build.inputs.contains((*parent)->moves_to->text()))
      return false;
    return std::ranges::any_of(build.inputs | std::views::keys, [&](const std::string& read) {
      return lower(read).ends_with("." + lower(input.table.name)) &&
             !same_name(read, input.table.text()) &&
             !std::ranges::contains(model.inputs, read,
                                    [](const Input& other) { return other.table.text(); });
    });
  });
}

Reason staleness(const Model& model, const Situation& situation) {
  if (situation.draft && !situation.draft->build) return {Cause::OtherWriter};
  const TableFacts& table = situation.current();
  if (Reason sql = judge_sql(model, table); sql.is_stale()) return sql;
  const Provenance& build = *table.build;
  if (!situation.order.empty() && (!situation.draft || build.order != situation.order))
    return {situation.order.afresh ? Cause::Afresh : Cause::Restated};
  if (is_unfinished(build)) return {Cause::Unfinished};
  const Finding input = changed_input(model, situation, build);
  if (input && (!only_describes(situation) || input->cause == Cause::CheckoutFileChanged))
    return *input;
  // A table handed on by a branch made from this one was built on this one, not on its base.
  if (situation.draft_has_lost_footing ||
      (situation.draft && build.branch == situation.branch && build.base != situation.base_token))
    return {Cause::BaseMoved, situation.base_ref};
  if (input) return {Cause::RowsOfBase, situation.base_ref};
  return passage_of_time(model, situation, build);
}

EngineKind engine_for(const Model& model, const Situation& situation, const Demand& demand) {
  if (model.engine) return *model.engine;
  if (demand.keeps_engine && situation.draft && situation.draft->build)
    return engine_named(situation.draft->build->engine).value_or(situation.usual_engine);
  return situation.usual_engine;
}

// Why the model's rows are not a function of its inputs' rows alone, if they are not.
Finding why_no_shortcut(const Model& model, const Situation& situation) {
  if (!model.facts.untracked.empty()) return Reason{Cause::Untracked, join(model.facts.untracked)};
  if (model.refresh_always) return Reason{Cause::HasRefreshAlways};
  if (situation.has_default_collation) return Reason{Cause::DefaultCollation};
  return std::nullopt;
}

Finding why_no_start(const Model& model, const Situation& situation, const TableFacts& table) {
  if (!table.build) return Reason{Cause::OtherWriter};
  if (!table.build->version.same_as(model.version)) return Reason{Cause::SqlEdited};
  if (!table.has_shape_of_build) return Reason{Cause::ShapeChanged};
  // Its rows are those of another query.
  return changed_view(situation, *table.build);
}

std::vector<Start> starts_to_restamp(const Model& model, const Situation& situation) {
  std::vector<Start> starts;
  if (!why_no_start(model, situation, situation.base) && situation.order.empty())
    starts.push_back(Start::Base);
  if (situation.draft && !why_no_start(model, situation, *situation.draft) &&
      situation.draft->build->base == situation.base_token &&
      situation.draft->build->order == situation.order && !is_unfinished(*situation.draft->build) &&
      !situation.draft_has_lost_footing)
    starts.push_back(Start::Draft);
  return starts;
}

Finding why_no_patch(const Model& model, const Situation& situation, const Demand& demand,
                     const BuildPlan& plan) {
  if (demand.insists && demand.insists->cause == Cause::Forced) return demand.insists;
  if (situation.order.afresh) return Reason{Cause::Afresh};
  if (!plan.reason.is_stale() && plan.reason.cause != Cause::NewDay) return plan.reason;
  const IncrementUse use = situation.increments.use_for(model);
  if (use == IncrementUse::Never) return Reason{Cause::TurnedOff};
  if (Finding why = why_no_start(model, situation, situation.base)) return why;
  if (use == IncrementUse::Auto && !plan.is_large) return Reason{Cause::TooSmall};
  if (Finding why = why_never_patched(model, plan.engine, situation.has_default_collation))
    return why;
  if (engine_named(situation.base.build->engine).value_or(EngineKind::DuckDb) != plan.engine)
    return Reason{Cause::BuiltOnOtherEngine};
  if (model.facts.clock == ClockUse::Day && situation.base.build->day.empty())
    return Reason{Cause::DayUnrecorded};
  const auto tried = demand.ruled_out.find(Way::Patch);
  return tried == demand.ruled_out.end() ? Finding() : tried->second;
}

// Not where the query itself is asked for, nor where an increment has just been given up.
bool may_keep_totals(const Model& model, const Situation& situation, const Demand& demand,
                     const BuildPlan& plan) {
  return plan.is_large && abilities_of(plan.engine).is_embedded && model.kind == ModelKind::Table &&
         (!demand.insists || demand.insists->cause != Cause::Forced) &&
         !demand.ruled_out.contains(Way::Patch) &&
         situation.increments.use_for(model) != IncrementUse::Never &&
         !why_never_patched(model, plan.engine, situation.has_default_collation);
}

Finding why_refused(const Model& model, const Situation& situation, EngineKind engine) {
  if (model.refusal) return Reason{Cause::NotRunnable};
  if (const auto& memory = situation.base.memory; memory && !situation.order.afresh) {
    const auto keeps_all_rows = [](std::optional<ModelKind> kind) {
      return kind == ModelKind::Append || kind == ModelKind::Merge;
    };
    const auto kind = kind_named(memory->kind);
    if (kind != model.kind && !(keeps_all_rows(kind) && keeps_all_rows(model.kind)))
      return Reason{Cause::WouldForget, memory->kind};
  }
  if (has_memory(model.kind) && !abilities_of(engine).is_embedded)
    return Reason{Cause::NoStepsOnEngine, abilities_of(engine).title};
  return std::nullopt;
}

// A step on what the last one read would be that step twice. So whatever the reason to build, even
// --force, the rows of an earlier build are kept if it read the same. Only dbt's models are written
// to bear that, and so may be forced.
BuildPlan with_step(BuildPlan plan, const Model& model, const Situation& situation,
                    const Demand& demand) {
  const auto is_outdated = [&](Start start) {
    const Provenance& build = *(start == Start::Base ? situation.base : *situation.draft).build;
    const Reason time = passage_of_time(model, situation, build);
    return !changed_files(situation.files, build).empty() || time.cause == Cause::NewDay ||
           (demand.minds_time && time.is_time());
  };
  const bool is_forced = model.step && demand.insists && demand.insists->cause == Cause::Forced;
  if (!demand.ruled_out.contains(Way::Restamp) && !is_forced)
    plan.starts = starts_to_restamp(model, situation);
  std::erase_if(plan.starts, is_outdated);
  plan.way = plan.starts.empty() ? Way::Step : Way::Restamp;
  if (plan.way == Way::Step && !situation.order.afresh && !why_no_shortcut(model, situation) &&
      !why_no_start(model, situation, situation.base))
    plan.starts = {Start::Base};
  return plan;
}

// Where new descriptions are all that there is to write, the build whose rows they go on.
std::optional<Start> start_to_describe(const Model& model, const Situation& situation,
                                       const Demand& demand, const Reason& reason) {
  const std::optional<Provenance>& build = situation.current().build;
  if (!build || demand.insists || (demand.minds_time && reason.is_due_for_refresh()))
    return std::nullopt;
  const bool are_new =
      demand.descriptions && demand.descriptions->digest() != build->descriptions.digest();
  const bool keeps_rows =
      !reason.is_stale() || (demand.only_describes && reason.is_from_upstream());
  const bool follows_base = reason.cause == Cause::BaseMoved && only_describes(situation);
  if (!(are_new && keeps_rows) && !follows_base) return std::nullopt;
  if (situation.draft && !only_describes(situation)) return Start::Draft;
  if (!situation.base.build || judge_sql(model, situation.base).is_stale()) return std::nullopt;
  return Start::Base;
}

}  // namespace

Reason judge_sql(const Model& model, const TableFacts& table) {
  if (table.build) {
    const bool is_same =
        table.build->version.same_as(model.version) && !has_rebound_name(model, *table.build);
    return {is_same ? Cause::UpToDate : Cause::Edited};
  }
  if (!table.has_rows) return {Cause::NeverBuilt};
  if (table.last_promoted ? !table.last_promoted->same_as(model.version) : table.git_shows_edit)
    return {Cause::Edited};
  return {table.last_promoted || table.git_had_model ? Cause::OtherWriter : Cause::UnknownSql};
}

std::optional<Reason> why_never_patched(const Model& model, EngineKind engine,
                                        bool has_default_collation) {
  // SQL is derived in DuckDB's dialect, and a second translation could change a value.
  if (!abilities_of(engine).is_embedded && !model.query.source.empty())
    return Reason{Cause::OnOtherEngine, abilities_of(engine).title};
  // The date is recorded with a build, and so is an input like any other.
  std::set<std::string> untracked = model.facts.untracked;
  if (model.facts.clock == ClockUse::Day)
    std::erase_if(untracked, [](const std::string& call) {
      return clock_use_of(trim(call, "()")) == ClockUse::Day;
    });
  if (!untracked.empty()) return Reason{Cause::Untracked, join(untracked)};
  if (model.refresh_always) return Reason{Cause::HasRefreshAlways};
  if (has_default_collation) return Reason{Cause::DefaultCollation};
  if (model.query.columns_vary) return Reason{Cause::Construct, "it has a PIVOT"};
  // Files are passed over by the project's settings alone.
  if (std::ranges::any_of(model.query.options, [](const std::string& option) {
        return !option.starts_with("variable ");
      }))
    return Reason{Cause::Construct, "it runs with settings of its own"};
  // Its SQL may be other than that which gave the table's rows.
  if (model.render) return Reason{Cause::Construct, "its SQL is known only when it is built"};
  return std::nullopt;
}

// One that is missing has not changed: this machine may just lack it.
Strings changed_files(const Properties& now, const Provenance& build) {
  Strings changed = changed_views(now, build.files);
  for (const auto& [name, version] : now) {
    if (!is_view_mark(name) && !version.empty() && version != property(build.files, name, version))
      changed.push_back(name);
  }
  return changed;
}

BuildPlan decide(const Model& declared, const Situation& situation, const Demand& demand) {
  const Model& model = situation.as_known(declared);
  BuildPlan plan{.reason = staleness(model, situation),
                 .engine = engine_for(model, situation, demand)};
  if (const auto start = start_to_describe(model, situation, demand, plan.reason))
    return {.way = Way::Describe, .reason = {Cause::Described}, .starts = {*start}};
  if (!plan.reason.is_stale()) {
    const bool is_due = demand.minds_time && plan.reason.is_time();
    const bool is_forced = demand.insists && demand.insists->cause == Cause::Forced;
    if (is_forced || !is_due) plan.reason = demand.insists.value_or(Reason());
    if (plan.reason.cause == Cause::UpToDate) return plan;
  }
  plan.refusal = why_refused(model, situation, plan.engine);
  if (has_memory(model.kind)) return with_step(std::move(plan), model, situation, demand);
  if (model.kind == ModelKind::Seed) {
    plan.way = Way::Load;
    return plan;
  }
  const bool may_have_rows =
      plan.reason.cause == Cause::Renamed || (plan.reason.is_from_upstream() && !demand.insists);
  if (may_have_rows && !demand.ruled_out.contains(Way::Restamp) &&
      !why_no_shortcut(model, situation)) {
    plan.starts = starts_to_restamp(model, situation);
    plan.way = Way::Restamp;
    if (!plan.starts.empty()) return plan;
  }
  plan.way = Way::Rebuild;
  plan.is_large = situation.values_at_stake >= situation.increments.least_values_on(plan.engine);
  plan.may_keep_totals = may_keep_totals(model, situation, demand, plan);
  if (!situation.base.has_rows) return plan;
  plan.why_in_full = why_no_patch(model, situation, demand, plan);
  if (plan.why_in_full) return plan;
  plan.way = Way::Patch;
  plan.starts = {Start::Base};
  return plan;
}

}  // namespace reble
