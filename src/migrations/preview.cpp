#include "migrations/preview.h"

#include "base/threads.h"

namespace reble {

Preview preview(const Migrator& migrator, std::span<const Step> steps, TableOverlay start,
                bool from_nothing) {
  Preview result{.tables = std::move(start)};
  for (const Step& step : steps) {
    const bool stopped = !result.complete();
    StepPreview& shown = result.steps.emplace_back(step.revision.version);
    if (stopped) continue;
    throw_if_interrupted();
    DraftOptions options = options_for(migrator, step);
    options.preview = true;
    options.from_nothing = from_nothing;
    Report unheard;
    Draft draft(migrator.warehouse, migrator.engine, from_nothing ? unheard : migrator.report,
                options, result.tables);
    try {
      draft_step(migrator, step, draft, nullptr);
      shown.previewed = true;
      result.tables = draft.result();
    } catch (const RevisionRaised& error) {
      result.error = error;
      result.raised_by_revision = true;
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;
      shown.live = error.type() == kReplayStopped;
      if (!shown.live) result.error = error;
    }
    if (!result.error) shown.tables = describe_changes(draft);
  }
  return result;
}

}  // namespace reble
