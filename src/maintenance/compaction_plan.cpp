#include "maintenance/compaction_plan.h"

#include "iceberg/delete_index.h"
#include "iceberg/snapshot_writer.h"

namespace reble {
namespace {

constexpr int64_t kUsualFileBytes = int64_t{512} << 20;
constexpr int64_t kCheapToRewriteBytes = int64_t{16} << 20;

class Packer {
 public:
  Packer(const Scan& scan, const CompactOptions& options)
      : scan_(scan),
        options_(options),
        target_(target_file_bytes(scan.state.table->metadata, options)) {}

  void sort(const Bin& partition) {
    // One file that claims the order has it, and several may overlap.
    const bool is_sorted = partition.size() == 1 && !options_.sort_by && !is_due(partition[0]) &&
                           scan_.tasks[partition[0]].file.sort_order_id ==
                               scan_.state.table->metadata.default_sort_order_id;
    if (!is_sorted) bins.push_back(partition);
  }

  void pack(Bin partition) {
    std::erase_if(partition,
                  [&](size_t task) { return size_of(task) >= target_ / 4 * 3 && !is_due(task); });
    spare_largest(partition);
    const auto has_any_due = [&](const Bin& bin) {
      return std::ranges::any_of(bin, [&](size_t task) { return is_due(task); });
    };
    if (std::ssize(partition) < options_.min_files && !has_any_due(partition)) return;
    std::vector<Bin> packed = filled(partition);
    std::erase_if(packed, [&](const Bin& bin) { return bin.size() == 1 && !has_any_due(bin); });
    bins.append_range(packed);
  }

  // In the order of arrival, which keeps the bounds of time-like columns narrow.
  [[nodiscard]] std::vector<Bin> filled(const Bin& tasks) const {
    std::vector<Bin> packed;
    int64_t room = 0;
    for (const size_t task : tasks) {
      if (packed.empty() || size_of(task) > room) {
        packed.emplace_back();
        room = target_;
      }
      packed.back().push_back(task);
      room -= size_of(task);
    }
    return packed;
  }

  std::vector<Bin> bins;

 private:
  [[nodiscard]] int64_t size_of(size_t task) const { return scan_.tasks[task].file.size_bytes; }
  // Whatever its size.
  [[nodiscard]] bool is_due(size_t task) const {
    const bool wants_parquet = !same_name(scan_.tasks[task].file.format, "parquet");
    return wants_parquet || !scan_.tasks[task].deletes.empty();
  }

  // Or each night would rewrite a large file for the sake of a few new rows.
  void spare_largest(Bin& partition) const {
    if (partition.empty()) return;
    const size_t largest =
        *std::ranges::max_element(partition, {}, [&](size_t task) { return size_of(task); });
    int64_t others = -size_of(largest);
    for (const size_t task : partition) others += size_of(task);
    if (size_of(largest) > std::max(kCheapToRewriteBytes, 4 * others) && !is_due(largest))
      std::erase(partition, largest);
  }

  const Scan& scan_;
  const CompactOptions& options_;
  int64_t target_;
};

}  // namespace

int64_t target_file_bytes(const TableMetadata& table, const CompactOptions& options) {
  return std::max<int64_t>(options.target_bytes.value_or(number_property(
                               table.properties, "write.target-file-size-bytes", kUsualFileBytes)),
                           1);
}

std::vector<Bin> plan_bins(const Scan& scan, const CompactOptions& options) {
  if (options.manifests_only) return {};
  std::map<std::string, Bin> partitions;
  Bin outdated;
  for (const auto& [position, task] : std::views::enumerate(scan.tasks)) {
    (is_by_former_column(scan.state.table->metadata, task.file.spec_id)
         ? outdated
         : partitions[partition_of(task.file)])
        .push_back(position);
  }
  Packer packer(scan, options);
  for (const Bin& partition : partitions | std::views::values)
    options.sorts ? packer.sort(partition) : packer.pack(partition);
  packer.bins.append_range(bins_of_all(scan, outdated, options));
  return std::move(packer.bins);
}

std::vector<Bin> bins_of_all(const Scan& scan, const std::vector<size_t>& tasks,
                             const CompactOptions& options) {
  // Files of earlier specs are partitioned anew, so they need not stay apart.
  std::map<std::optional<std::string>, Bin> partitions;
  for (const size_t task : tasks) {
    const DataFile& file = scan.tasks[task].file;
    const bool stays = file.spec_id == scan.state.table->metadata.default_spec_id;
    partitions[stays ? std::optional(partition_of(file)) : std::nullopt].push_back(task);
  }
  const Packer packer(scan, options);
  std::vector<Bin> bins;
  for (const Bin& partition : partitions | std::views::values)
    bins.append_range(options.sorts ? std::vector<Bin>{partition} : packer.filled(partition));
  return bins;
}

bool is_by_former_column(const TableMetadata& table, int spec_id) {
  if (spec_id == table.default_spec_id ||
      !std::ranges::contains(table.specs, spec_id, &PartitionSpec::id))
    return false;
  return std::ranges::any_of(table.spec(spec_id).fields, [&](const PartitionField& field) {
    return !std::ranges::contains(table.spec(table.default_spec_id).fields, field.source_id,
                                  &PartitionField::source_id);
  });
}

bool has_many_manifests(const TableMetadata& table, std::vector<ManifestFile> manifests) {
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return manifest.live_files() == 0 || !is_small_manifest(table, manifest);
  });
  std::set<std::pair<bool, int>> kinds;
  for (const ManifestFile& manifest : manifests)
    kinds.emplace(manifest.holds_deletes, manifest.spec_id.value_or(0));
  // A compaction itself leaves two of each kind.
  return manifests.size() > 2 * kinds.size();
}

}  // namespace reble
