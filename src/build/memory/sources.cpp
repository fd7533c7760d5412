#include "build/memory/sources.h"

#include "iceberg/scan.h"
#include "project/view_versions.h"

namespace reble {
namespace {

bool reads_what_passes(const Model& model) {
  return model.refresh_always || !model.facts.unversioned.empty() ||
         (model.facts.clock == ClockUse::Instant && !model.ignores_clock);
}

struct Sources {
  explicit Sources(const BuildJob& given_job) : job(given_job) {
    add_reads_of(job.model, job.provenance);
  }

  void add_reads_of(const Model& model, const Provenance& build) {
    has_what_passes |= reads_what_passes(model);
    if (!build.day.empty() && !model.ignores_clock)
      versions["day"] = std::max(versions["day"], build.day);
    for (const auto& [file, version] : build.files) {
      // A replaced view is like edited SQL, and brings no new data.
      if (!is_view_mark(file)) versions["file " + file] = version;
    }
    for (const Input& input : model.inputs) {
      const TableState now = job.view.read(input.table);
      const InputVersion* read =
          now.table ? build.read_of(input.table, now.table->metadata.uuid) : nullptr;
      if (read != nullptr && seen.emplace(read->uuid, read->rows).second)
        add_table(input.table, now, *read);
    }
  }

  void add_table(const TableName& name, const TableState& now, const InputVersion& read) {
    const Model* model = job.site.project().find(name);
    const auto build = state_with_rows(now, read.rows).and_then(provenance_of);
    if (model != nullptr && build && !build->memory) {
      add_reads_of(*model, *build);
      if (!reads_what_passes(*model)) return;
    }
    versions[read.uuid] = std::to_string(read.rows);
    tables[read.uuid] = now;
  }

  // Once another engine's expiry has taken the snapshot that was read, its compaction stands for
  // it.
  [[nodiscard]] bool is_only_compacted(const std::string& uuid,
                                       const std::string& rows_read) const {
    if (!tables.contains(uuid)) return false;
    const Snapshot* snapshot =
        tables.at(uuid).table->metadata.snapshot(parse_number<int64_t>(versions.at(uuid)));
    return snapshot != nullptr && is_compaction(*snapshot) &&
           snapshot->parent_id == parse_number<int64_t>(rows_read);
  }

  const BuildJob& job;
  Properties versions;
  std::map<std::string, TableState> tables;
  std::set<std::pair<std::string, int64_t>> seen;
  bool has_what_passes = false;
};

}  // namespace

void note_sources(const BuildJob& job, MemoryRecord& memory) {
  const Sources sources(job);
  memory.sources = {sources.versions.begin(), sources.versions.end()};
  memory.read_what_passes = sources.has_what_passes;
}

bool has_new_data(const BuildJob& job, const MemoryRecord& last) {
  if (job.plan.reason.is_time()) return true;
  const Sources now(job);
  bool gains_source = false;
  for (const auto& [source, version] : now.versions) {
    const auto then = last.sources.find(source);
    gains_source |= then == last.sources.end();
    if (then != last.sources.end() && then->second != version &&
        !now.is_only_compacted(source, then->second))
      return true;
  }
  // One more table is a join, and one in place of another is another feed.
  return gains_source &&
         std::ranges::any_of(last.sources | std::views::keys, [&](const std::string& source) {
           return !now.versions.contains(source);
         });
}

}  // namespace reble
