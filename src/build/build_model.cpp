#include "build/build_model.h"

#include <format>

#include "build/binding.h"
#include "build/citation.h"
#include "build/describe.h"
#include "build/late_model.h"
#include "build/situation.h"
#include "build/verify.h"
#include "project/view_versions.h"
#include "publish/promote_log.h"

namespace reble {
namespace {

Provenance provenance_for(const BuildSite& site, const BranchView& view, const Model& model,
                          EngineKind engine, const RunIdentity& run) {
  Provenance provenance{.model = model.table.name,
                        .version = model.version,
                        .branch = view.record().name,
                        .run_id = run.run_id,
                        .changeset = run.changeset,
                        .base = view.anchor_token(model.table),
                        .files = versions_of_files(site, model),
                        .day = day_read_by(site, model, engine),
                        .author = run.author,
                        .commit = cite(site.git(), run.commit, {&model}),
                        .promote = promote_id(view.record()),
                        .engine = engine == EngineKind::DuckDb ? "" : name_of(engine)};
  provenance.project = site.project_name();
  provenance.found = model.found;
  const TablePtr table = view.catalog().table(model.table);
  const auto promoted = table ? last_promoted(table->metadata) : std::nullopt;
  const bool is_recorded = promoted && !promoted->sql.empty() &&
                           promoted->version.source_hash == model.version.source_hash;
  if (std::string sql = model.sql_to_record(); !is_recorded && sql.size() <= kMaxRecordedSql)
    provenance.sql = std::move(sql);
  provenance.order = view.order_for(model.table);
  // Under the names that they will have once this build is published.
  const auto& renamed = view.record().departures.renamed;
  for (const Input& input : model.inputs)
    provenance
        .inputs[(renamed.contains(input.table) ? renamed.at(input.table) : input.table).text()] =
        input_version(read_input(view, model, input.table), model.facts);
  return provenance;
}

// Nothing makes such a model stale, as the clock or a file would.
void warn_of_chance(const Model& model, Report& report) {
  const QueryFacts& facts = model.facts;
  if (facts.untracked.empty() || model.refresh_always || facts.clock != ClockUse::None ||
      !std::ranges::all_of(facts.files, is_view_mark) || !facts.unversioned.empty())
    return;
  report.warn(std::format(
      "{} uses {}, so each build gives other rows; {}", model.name, join(facts.untracked),
      model.is_from_dbt() ? "it is built again only when it or its inputs change"
                          : "add '-- refresh: always' to build it on every refresh"));
}

Attempt attempt(const BuildJob& job) {
  switch (job.plan.way) {
    case Way::Describe: return describe_only(job);
    case Way::Load: return load_seed(job);
    case Way::Restamp: return restamp(job);
    case Way::Patch: return patch(job);
    case Way::Step: return step(job);
    case Way::Rebuild: return rebuild(job);
    case Way::Reuse: break;
  }
  std::unreachable();
}

bool goes_without_saying(const ModelResult& result) {
  const Cause cause = result.plan.why_in_full->cause;
  return result.model->kind != ModelKind::Incremental &&
         (cause == Cause::TooSmall || cause == Cause::Forced || cause == Cause::SqlEdited ||
          result.plan.reason.is_edit());
}

// Before a result that was reached by a shortcut is committed.
void check_shortcut(const BuildJob& job, const Written& written) {
  const TableWrite& write = written.write;
  const bool is_shortcut =
      job.plan.way == Way::Patch || written.is_derived ||
      (job.plan.way == Way::Restamp && !has_memory(job.model.kind) && !job.model.render);
  if (!is_shortcut || !job.site.increments.verifies) return;
  try {
    verify(job, write);
  } catch (const Error&) {
    write.remove_files(job.site.warehouse.storage);
    throw;
  }
}

Json fields_of(const Model& model) {
  return {{"model", model.name}, {"kind", name_of(model.kind)}};
}

}  // namespace

std::string ModelResult::explanation() const {
  Strings parts;
  // That its inputs have changed is beside the point, once they turn out to hold the same rows.
  if (plan.way != Way::Restamp || error) parts.push_back(plan.reason.words());
  for (const Reason& finding : findings) parts.push_back(finding.words());
  if (!error && plan.why_in_full && plan.why_in_full != plan.reason && !goes_without_saying(*this))
    parts.push_back("in full, since " + plan.why_in_full->words());
  return join(parts, "; ");
}

std::optional<std::string> ModelResult::why_in_full() const {
  if (!ran || plan.way < Way::Load) return std::nullopt;
  return plan.why_in_full.value_or(plan.reason).words();
}

void ModelBuilder::carry_out(const Model& model, Demand demand, ModelResult& result) {
  const Situation situation = observe(site_, view_, model);
  const BuildPlan& plan = result.plan = decide(model, situation, demand);
  if (plan.way == Way::Reuse) return;
  if (plan.refusal) throw refusal_of(model, *plan.refusal);
  std::optional<Model> rendering;
  const Model* subject = &situation.as_known(model);
  while (true) {
    if (plan.way > Way::Restamp && !std::exchange(result.ran, true)) {
      site_.report.event("model.start", fields_of(model));
      if (model.render) subject = &rendering.emplace(rendered(site_, view_, model));
      warn_of_chance(*subject, site_.report);
    }
    Provenance provenance = provenance_for(site_, view_, *subject, plan.engine, run_);
    const BuildJob job{site_, view_, *subject, plan, provenance, same_rows_, known_changes_};
    Attempt written = attempt(job);
    if (!written) {
      demand.ruled_out[plan.way] = written.error();
      result.plan = decide(model, situation, demand);
      continue;
    }
    check_shortcut(job, *written);
    // The query may have run after midnight, and an increment must know the date behind the rows.
    if (plan.way == Way::Rebuild && provenance.day != day_read_by(site_, *subject, plan.engine))
      provenance.day.clear();
    add_descriptions(job, demand, written->write, provenance);
    commit_write(site_.warehouse, view_, written->write, provenance, run_);
    if (!written->change.empty())
      known_changes_.remember(*written->write.start, view_.read(model.table), written->change);
    result.rows += written->write.rows_written();
    for (Reason& finding : written->findings) {
      if (!std::ranges::contains(result.findings, finding))
        result.findings.push_back(std::move(finding));
    }
    const std::optional<MemoryRecord>& memory = written->write.memory;
    if (!memory || memory->pending.empty()) return;
    site_.report.event(
        "model.progress",
        {{"model", model.name},
         {"intervals_done", memory->intervals - interval_count(model.time->unit, memory->pending)},
         {"intervals", memory->intervals}});
  }
}

ModelResult ModelBuilder::build(const Model& model, Demand demand) {
  ModelResult result{.model = &model};
  const Stopwatch stopwatch;
  try {
    carry_out(model, std::move(demand), result);
  } catch (const Error& error) {
    result.error = in_model(model, error);
  } catch (const std::exception& error) {
    result.error = Error(error.what()).at(model.query.origin);
  }
  if (result.ran || result.error) result.duration_ms = stopwatch.elapsed_ms();
  announce_end(result);
  return result;
}

ModelResult ModelBuilder::pass_over(const Model& model, const Model& failed_ancestor) {
  const ModelResult result{.model = &model,
                           .plan = {.reason = {Cause::AncestorFailed, failed_ancestor.name}},
                           .failed_ancestor = &failed_ancestor};
  announce_end(result);
  return result;
}

void ModelBuilder::announce_end(const ModelResult& result) {
  Json fields = fields_of(*result.model);
  fields.update({{"status", result.status()}, {"reason", result.explanation()}});
  if (result.ran || result.error) {
    fields.update({{"rows_written", result.rows},
                   {"mode", result.mode()},
                   {"engine", name_of(result.plan.engine)},
                   {"duration_ms", result.duration_ms},
                   {"error", result.error ? Json(result.error->what()) : Json()}});
  }
  site_.report.event("model.end", fields);
}

}  // namespace reble
