#include "maintenance/orphans.h"

#include <format>

#include "base/threads.h"
#include "maintenance/reachable.h"
#include "maintenance/unseen_twins.h"
#include "publish/provenance.h"
#include "storage/clock_check.h"

namespace reble {
namespace {

using FileListing = std::map<std::string, ListedFile>;

// As for Iceberg's own sweep, a name that starts with a dot or an underscore hides all below it,
// unless it is the folder of a partition field of that name.
bool is_hidden(std::string_view path_in_folder, const TableMetadata& table) {
  const auto is_partition = [&](std::string_view name) {
    return std::ranges::any_of(table.specs, [&](const PartitionSpec& spec) {
      return std::ranges::any_of(spec.fields, [&](const PartitionField& field) {
        return name.starts_with(field.name + "=");
      });
    });
  };
  return std::ranges::any_of(split(path_in_folder, '/'), [&](std::string_view name) {
    return (name.starts_with('.') || name.starts_with('_')) && !is_partition(name);
  });
}

// Others, such as checksums and version hints, belong to the file system or the catalog.
bool is_table_file(const std::string& path) {
  return is_metadata_file(path) ||
         std::ranges::any_of(std::array{".parquet", ".avro", ".orc", ".puffin", ".stats"},
                             [&](const char* ending) { return path.ends_with(ending); });
}

// A client writes this file first, and only then learns from the catalog that the name is taken.
bool is_first_and_empty(const TableMetadata& table) {
  return table.snapshots.empty() && table.metadata_log.empty();
}

Error doubt(const std::string& what, std::string hint) {
  return Error(what + "; nothing was deleted", std::move(hint));
}

class Sweep {
 public:
  Sweep(Upkeep& upkeep, const TableName& name)
      : upkeep_(upkeep), storage_(upkeep.warehouse.storage), table_(upkeep.load(name)) {
    require_gc_enabled(table_->metadata);
    root_ = folder_prefix(table_->metadata.location);
    if (const TablePtr other = find_folder_mate(*table_, upkeep.all_tables()))
      throw doubt(std::format("table {} is in the same folder", other->name.text()),
                  "copy one of them to a folder of its own");
    list(table_->metadata.data_folder());
    list(table_->metadata.metadata_folder());
    // Loaded again, since whatever was committed by now may be in the listing.
    const TablePtr latest = upkeep.load(name);
    if (latest->metadata.uuid != table_->metadata.uuid)
      throw doubt("the table was replaced meanwhile", "try again");
    Reach reach(storage_);
    reached_ = reach.add(table_->metadata);
    check_all_are_listed();
    reached_.merge(reach.add(latest->metadata));
    for (const TablePtr& table : {table_, latest}) {
      reached_.try_emplace(spell_(table->metadata_location), table->metadata_location);
      for (const MetadataLogEntry& entry : table->metadata.metadata_log)
        reached_.try_emplace(spell_(entry.location), entry.location);
    }
    std::erase_if(listed_, [&](const auto& entry) {
      return reached_.contains(entry.first) || !is_table_file(entry.first) || hides(entry.first);
    });
    check_spellings();
    check_owners();
    if (listed_.empty()) return;
    for (const std::string& spelt : files_of_unseen_twins(upkeep, name) | std::views::keys)
      listed_.erase(spelt);
  }

  [[nodiscard]] const TableMetadata& table() const { return table_->metadata; }
  [[nodiscard]] const FileListing& unreached() const { return listed_; }
  [[nodiscard]] size_t reached_count() const { return reached_.size(); }

 private:
  void list(const std::string& folder) {
    if (!folder_prefix(folder).starts_with(root_)) {
      upkeep_.report.warn(
          std::format("{}: {} is outside its location and may be shared, so it is not searched",
                      table_->name.text(), folder));
      return;
    }
    folders_.push_back(folder_prefix(folder));
    for (ListedFile& file : storage_.list(folder)) listed_[spell_(file.location)] = file;
  }

  [[nodiscard]] bool hides(const std::string& spelt) const {
    return std::ranges::none_of(folders_, [&](const std::string& folder) {
      return spelt.starts_with(folder) &&
             !is_hidden(std::string_view(spelt).substr(folder.size()), table_->metadata);
    });
  }

  void check_all_are_listed() {
    // Other tools take these for orphans, and a build does without them.
    std::set<std::string> kept;
    for (const Snapshot& snapshot : table_->metadata.snapshots) {
      for (const SizedFile& file : kept_files(snapshot)) kept.insert(spell_(file.location));
    }
    for (const auto& [spelt, file] : reached_) {
      if (!listed_.contains(spelt) && !kept.contains(spelt) &&
          std::ranges::any_of(folders_,
                              [&](const std::string& folder) { return spelt.starts_with(folder); }))
        throw doubt(std::format("the metadata names {}, which the listing lacks", file.location),
                    "it is missing, or spelt in another way; restore it, or expire the snapshots "
                    "that have it");
    }
  }

  // The same file under another host, bucket or mount would look like an orphan.
  void check_spellings() const {
    std::map<std::string_view, std::string_view> by_ending;
    for (const auto& [spelt, file] : listed_) {
      if (spelt.starts_with(root_))
        by_ending[std::string_view(spelt).substr(root_.size() - 1)] = file.location;
    }
    for (const auto& [spelt, file] : reached_) {
      for (size_t slash = spelt.find('/'); !spelt.starts_with(root_) && slash != std::string::npos;
           slash = spelt.find('/', slash + 1)) {
        if (const auto twin = by_ending.find(std::string_view(spelt).substr(slash));
            twin != by_ending.end())
          throw doubt(
              std::format(
                  "the metadata names {}, and the listing has {}, which may be the same file",
                  file.location, twin->second),
              "make the table's location and its files' paths agree");
      }
    }
  }

  // A table that is in no catalog that we can see still shows in its metadata files.
  void check_owners() {
    const auto files =
        listed_ | std::views::values |
        std::views::filter([](const ListedFile& file) { return is_metadata_file(file.location); }) |
        std::ranges::to<std::vector>();
    const bool sees_all_tables = upkeep_.sees_all_tables();
    std::mutex mutex;
    parallel_for(
        files.size(),
        [&](size_t i) {
          TableMetadata owner;
          try {
            owner = parse_metadata(storage_.read(files[i].location));
          } catch (const Error& error) {
            if (error.code() == Exit::Interrupted) throw;
            if (files[i].size == 0) return;
            throw doubt(
                std::format("it is not known whose {} is: {}", files[i].location, error.what()),
                "remove it by hand if it is debris");
          }
          if (owner.uuid.empty() || owner.uuid == table_->metadata.uuid) return;
          if (!is_first_and_empty(owner))
            throw doubt(
                std::format("{} belongs to another table in the same folder", files[i].location),
                "if that table is gone for good, remove its metadata files by hand");
          // It may yet be a new table, in a part of the catalog that is closed to us.
          const std::scoped_lock lock(mutex);
          if (!sees_all_tables) listed_.erase(spell_(files[i].location));
        },
        storage_.parallel_reads(root_));
  }

  Upkeep& upkeep_;
  Storage& storage_;
  TablePtr table_;
  PathSpeller spell_;
  std::string root_;
  Strings folders_;
  FileListing listed_;
  FileSet reached_;
};

}  // namespace

void check_sweep_is_allowed(Catalog& catalog) {
  require_sole_history(catalog, "maintain orphans", "use Nessie's GC tool");
}

Json sweep_orphans(Upkeep& upkeep, const TableName& name, const OrphanOptions& options) {
  check_sweep_is_allowed(upkeep.warehouse.catalog);
  const int64_t cutoff_ms = upkeep.warehouse.clock() - options.min_age_ms;
  const Sweep sweep(upkeep, name);
  const std::string metadata_folder = folder_prefix(sweep.table().metadata_folder());
  const auto within =
      options.within | std::views::transform(folder_prefix) | std::ranges::to<Strings>();
  std::vector<SizedFile> orphans;
  int64_t bytes = 0;
  for (const auto& [spelt, file] : sweep.unreached()) {
    const auto holds_it = [&](const std::string& folder) { return spelt.starts_with(folder); };
    if (file.modified_ms > cutoff_ms ||
        !(holds_it(metadata_folder) ? options.in_metadata : options.in_data) ||
        (!within.empty() && std::ranges::none_of(within, holds_it)))
      continue;
    orphans.push_back({file.location, file.size});
    bytes += file.size;
  }
  const bool deletes = options.deletes && !upkeep.dry_run;
  if (deletes && !orphans.empty()) check_clock_in(sweep.table().metadata_folder());
  const Removal removal = deletes ? remove_files(upkeep.warehouse.storage, orphans) : Removal();
  return {{"referenced_count", sweep.reached_count()},
          {"orphan_count", orphans.size()},
          {"orphan_bytes", bytes},
          {"orphan_paths",
           orphans | std::views::transform(&SizedFile::location) | std::ranges::to<Strings>()},
          {"deleted", deletes && !upkeep.warehouse.storage.keeps_removed(metadata_folder)},
          {"failed_paths", removal.failed}};
}

}  // namespace reble
