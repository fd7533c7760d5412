#include "iceberg/scan.h"

#include <format>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/threads.h"
#include "iceberg/delete_index.h"
#include "iceberg/differing_scans.h"

namespace reble {
namespace {

void check_readable(const DataFile& file) {
  if (file.key_metadata && !file.key_metadata->empty())
    throw Error(std::format("encrypted files are not supported ({})", file.path));
  if (std::ranges::contains(Strings{"parquet", "orc", "avro"}, lower(file.format)) ||
      file.is_deletion_vector())
    return;
  throw Error(std::format("{} files are not supported ({})", file.format, file.path),
              "rewrite the table's files as Parquet");
}

using Manifests = std::vector<ManifestFile>;

Manifests manifests_of(Storage& storage, const TableState& state) {
  if (state.snapshot() == nullptr) return {};
  if (state.table->needs_server_planning)
    throw Error("its catalog requires server-side scan planning, which is not supported",
                "ask the catalog's owner for scan-planning-mode client");
  return read_manifest_list(storage, *state.snapshot());
}

// Under the same deletes, a manifest that both lists have gives both the same rows.
void drop_shared(Manifests& first, Manifests& second) {
  std::array<std::multiset<std::string>, 2> deletes;
  std::map<std::string, int> unmatched;
  for (const ManifestFile& manifest : first) {
    if (manifest.holds_deletes) deletes[0].insert(manifest.path);
    if (!manifest.holds_deletes) ++unmatched[manifest.path];
  }
  for (const ManifestFile& manifest : second) {
    if (manifest.holds_deletes) deletes[1].insert(manifest.path);
  }
  if (deletes[0] != deletes[1]) return;
  std::map<std::string, int> matched;
  std::erase_if(second, [&](const ManifestFile& manifest) {
    return unmatched[manifest.path]-- > 0 && ++matched[manifest.path] > 0;
  });
  std::erase_if(first, [&](const ManifestFile& manifest) { return matched[manifest.path]-- > 0; });
}

Scan plan(Storage& storage, const TableState& state, Manifests manifests, const Filter& filter) {
  if (manifests.empty()) return {.state = state};
  const TableMetadata& table = state.table->metadata;
  const Pruner pruner(filter, state.schema(), table);
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return manifest.live_files() == 0 || (!manifest.holds_deletes && !pruner.may_match(manifest));
  });
  const std::vector<int> delete_stats{kDeletePathFieldId};
  std::vector<std::vector<ManifestEntry>> entries(manifests.size());
  parallel_for(
      manifests.size(),
      [&](size_t i) {
        throw_if_interrupted();
        const bool deletes = manifests[i].holds_deletes;
        entries[i] = read_manifest(storage, manifests[i], table,
                                   deletes ? &delete_stats : &pruner.field_ids());
        if (!deletes)
          std::erase_if(entries[i],
                        [&](const ManifestEntry& entry) { return !pruner.may_match(entry.file); });
        for (const ManifestEntry& entry : entries[i]) check_readable(entry.file);
      },
      storage.parallel_reads(table.location));

  // Pointers are sorted, because the entries are large.
  std::vector<ManifestEntry*> ordered;
  for (ManifestEntry& entry : entries | std::views::reverse | std::views::join)
    ordered.push_back(&entry);
  std::ranges::stable_sort(ordered, {}, &ManifestEntry::sequence_number);
  Scan scan{.state = state};
  scan.tasks.reserve(ordered.size());
  for (ManifestEntry* entry : ordered) {
    if (entry->file.content == Content::Data) {
      scan.tasks.emplace_back(std::move(entry->file), entry->sequence_number);
    } else {
      scan.deletes.push_back(std::move(*entry));
    }
  }
  if (scan.deletes.empty()) return scan;
  const DeleteIndex index(scan.deletes, table);
  for (ScanTask& task : scan.tasks)
    task.deletes = index.applying_to(task.file, task.sequence_number);
  return scan;
}

std::string identity_of(const Scan& scan, const ScanTask& task) {
  std::set<std::string> deletes;
  for (const uint32_t index : task.deletes) {
    const DataFile& file = scan.deletes[index].file;
    deletes.insert(std::format("{}@{}", file.path, file.content_offset.value_or(0)));
  }
  return task.file.path + "\n" + join(deletes, "\n");
}

}  // namespace

int64_t Scan::bytes() const {
  int64_t total = 0;
  for (const ScanTask& task : tasks) total += task.file.size_bytes;
  return total;
}

int64_t rows_recorded(const TableState& state) {
  const Snapshot* snapshot = state.snapshot();
  return snapshot == nullptr ? 0 : number_property(snapshot->summary, "total-records", INT32_MAX);
}

bool is_compaction(const Snapshot& snapshot) {
  return property(snapshot.summary, "operation") == "replace";
}

std::vector<ManifestEntry> live_entries(Storage& storage, const TableMetadata& table,
                                        const Snapshot& snapshot) {
  const std::vector<ManifestFile> manifests = read_manifest_list(storage, snapshot);
  std::vector<std::vector<ManifestEntry>> entries(manifests.size());
  parallel_for(
      manifests.size(), [&](size_t i) { entries[i] = read_manifest(storage, manifests[i], table); },
      storage.parallel_reads(table.location));
  return entries | std::views::join | std::views::as_rvalue | std::ranges::to<std::vector>();
}

Scan plan_scan(Storage& storage, const TableState& state, const Filter& filter) {
  if (state.snapshot() == nullptr) return {.state = state};
  try {
    return plan(storage, state, manifests_of(storage, state), filter);
  } catch (const Error& error) {
    throw error.at("table " + state.table->name.text());
  }
}

std::pair<Scan, Scan> plan_differing(Storage& storage, const TableState& first,
                                     const TableState& second, const Filter& filter) {
  try {
    Manifests of_first = manifests_of(storage, first);
    Manifests of_second = manifests_of(storage, second);
    drop_shared(of_first, of_second);
    std::pair scans(plan(storage, first, std::move(of_first), filter),
                    plan(storage, second, std::move(of_second), filter));
    take_shared_files(scans.first, scans.second);
    return scans;
  } catch (const Error& error) {
    throw error.at("table " + second.table->name.text());
  }
}

Scan part_of(const Scan& scan, std::span<const size_t> tasks) {
  Scan part{.state = scan.state};
  std::map<uint32_t, uint32_t> new_positions;
  for (const size_t task : tasks) {
    for (uint32_t& position : part.tasks.emplace_back(scan.tasks.at(task)).deletes) {
      const auto [entry, is_new] = new_positions.try_emplace(position, part.deletes.size());
      if (is_new) part.deletes.push_back(scan.deletes[position]);
      position = entry->second;
    }
  }
  return part;
}

TableState with_metadata_columns(const TableState& state,
                                 const std::map<int, std::string>& names_by_id) {
  Table table = *state.table;
  Fields& columns = std::ranges::find(table.metadata.schemas, state.schema_id, &Schema::id)->fields;
  for (auto [id, name] : names_by_id) {
    while (find_named(columns, name) != nullptr) name += "_";
    columns.push_back({.id = id, .name = name, .type = {.kind = Kind::Long}});
  }
  return {std::make_shared<Table>(std::move(table)), state.snapshot_id, state.schema_id};
}

Scan take_shared_files(Scan& first, Scan& second) {
  Scan shared{.state = second.state, .deletes = second.deletes};
  if (first.state.table->metadata.uuid != second.state.table->metadata.uuid ||
      first.state.schema().fields != second.state.schema().fields) {
    return shared;
  }
  // Counted, since a table may list one file twice.
  std::map<std::string, int> unmatched;
  std::map<std::string, int> matched;
  for (const ScanTask& task : first.tasks) ++unmatched[identity_of(first, task)];
  std::erase_if(second.tasks, [&](const ScanTask& task) {
    const std::string identity = identity_of(second, task);
    if (unmatched[identity]-- <= 0) return false;
    ++matched[identity];
    shared.tasks.push_back(task);
    return true;
  });
  std::erase_if(first.tasks,
                [&](const ScanTask& task) { return matched[identity_of(first, task)]-- > 0; });
  return shared;
}

}  // namespace reble
