#include "ingest/loaded_files.h"

#include <format>
#include <ranges>

#include "base/file_digest.h"

namespace reble {
namespace {

constexpr const char* kLoadedFilesKey = "reble.load.files";
constexpr int kLoadedFilesFormat = 1;
constexpr size_t kRememberedFiles = 1000;
constexpr size_t kDigestDigits = 32;

std::string shown_time(int64_t ms) { return iso_time(ms).substr(0, 19) + "Z"; }

// An overwrite of every file proves nothing, since an update of one row can be that.
bool keeps_no_earlier_row(const Snapshot& snapshot) {
  const int64_t total = number_property(snapshot.summary, "total-records", -1);
  return total == 0 || (property(snapshot.summary, "operation") == "append" &&
                        total == number_property(snapshot.summary, "added-records", 0));
}

}  // namespace

GivenFile::GivenFile(const fs::path& file, std::string shown_name, const fs::path& root)
    : name(std::move(shown_name)) {
  std::error_code ignored;  // Reading the file says what is wrong with it.
  path = fs::weakly_canonical(file, ignored);
  if (path.empty()) path = file;
  const fs::path within = path.lexically_relative(fs::weakly_canonical(root, ignored));
  // Through JSON, as it will be stored: a path need not be UTF-8.
  stored_name =
      parse_json(dump_json((within.empty() || *within.begin() == ".." ? path : within).string()));
  size = static_cast<int64_t>(fs::file_size(path, ignored));
  modified = fs::last_write_time(path, ignored);
  try {
    digest = file_digest(path).substr(0, kDigestDigits);
  } catch (const Error& error) {
    throw error.at(name);
  }
}

void GivenFile::check_unchanged() const {
  std::error_code ignored;
  if (std::cmp_equal(fs::file_size(path, ignored), size) &&
      fs::last_write_time(path, ignored) == modified)
    return;
  throw Error(name + " changed while it was being loaded", "load it when it is complete");
}

LoadedFiles::LoadedFiles(const TablePtr& table) {
  if (!table || !table->metadata.properties.contains(kLoadedFilesKey)) return;
  try {
    read(Json::parse(property(table->metadata.properties, kLoadedFilesKey)));
  } catch (const Json::exception& error) {
    throw Error(std::format("table {}: the property {} is damaged: {}", table->name.text(),
                            kLoadedFilesKey, describe(error)),
                "remove the property; the table then forgets which files it has");
  }
  follow_history(table->metadata);
}

void LoadedFiles::read(const Json& stored) {
  if (stored.at("format") > kLoadedFilesFormat)
    throw Error("a later release has loaded files into the table", "upgrade reble");
  forgotten_until_ms_ = optional_member<int64_t>(stored, "forgotten_until_ms");
  for (const Json& load : stored.at("loads")) {
    loads_.push_back({load.at("snapshot"), load.at("sequence"), load.at("at_ms"),
                      load.value("replaces", false), load.value("undone", false),
                      load.at("files")});
    loads_.back().is_in_doubt = load.value("in_doubt", false);
  }
}

// Of a load that is older than all that remains of main's history, what was last seen still holds.
void LoadedFiles::follow_history(const TableMetadata& table) {
  std::map<int64_t, const Snapshot*> unseen;
  for (const Snapshot& snapshot : table.snapshots) unseen[snapshot.id] = &snapshot;
  std::set<int64_t> ancestors;
  const Snapshot* oldest = nullptr;
  bool was_emptied = !table.head(kMain);
  for (SnapshotId id = table.head(kMain); id && !was_emptied;) {
    ancestors.insert(*id);
    const auto node = unseen.extract(*id);
    if (!node) break;
    oldest = node.mapped();
    was_emptied = keeps_no_earlier_row(*oldest);
    id = oldest->parent_id;
  }
  // PyIceberg overwrites by emptying the table and appending, so the rows may all be back.
  const bool was_refilled = was_emptied && oldest != nullptr && !has_snapshot(oldest->id) &&
                            (oldest->id != table.head(kMain) ||
                             number_property(oldest->summary, "total-records", 0) != 0);
  if (was_emptied && !was_refilled &&
      (oldest == nullptr || oldest->timestamp_ms > forgotten_until_ms_))
    forgotten_until_ms_.reset();
  for (Load& load : loads_) {
    if (ancestors.contains(load.snapshot_id)) {
      load.is_undone = load.is_in_doubt = false;
    } else if ((was_emptied && !was_refilled) || oldest == nullptr ||
               std::pair(load.sequence, load.at_ms) >=
                   std::pair(oldest->sequence_number, oldest->timestamp_ms)) {
      load.is_undone = true;
    } else if (was_refilled) {
      load.is_in_doubt = true;
    }
  }
}

std::optional<std::string> LoadedFiles::find(const GivenFile& file) const {
  std::string namesake;
  for (const Load& load : loads_ | std::views::reverse) {
    if (load.is_undone) continue;
    for (const auto& [name, digest] : load.files) {
      if (digest != file.digest) continue;
      if (name == file.stored_name && load.is_in_doubt)
        throw Error(
            std::format("{} was loaded at {}, and another tool has since replaced all the table's "
                        "rows, so they may or may not include it",
                        file.name, shown_time(load.at_ms)),
            "leave it out if its rows are still there, or else load it with --allow-repeat");
      if (name == file.stored_name) return shown_time(load.at_ms);
      if (fs::path(name).filename() == file.path.filename()) namesake = name;
    }
    if (load.replaces) break;
  }
  if (namesake.empty()) return std::nullopt;
  // It may have been moved, or be another day's file with the same rows.
  throw Error(std::format("{} has the name and the content of {}, which was loaded before",
                          file.name, namesake),
              "leave it out if it is the same file, or else load it with --allow-repeat");
}

void LoadedFiles::refuse_forgotten(const std::vector<GivenFile>& files) const {
  const auto counts = [](const Load& load) { return !load.is_undone; };
  if (!forgotten_until_ms_ ||
      std::ranges::any_of(loads_ | std::views::filter(counts), &Load::replaces))
    return;
  // A fresh copy of a folder has new times, but it also has the oldest files that are remembered.
  const auto oldest = std::ranges::find_if(loads_, counts);
  const bool reaches_back =
      oldest != loads_.end() && std::ranges::any_of(files, [&](const GivenFile& file) {
        return std::ranges::contains(oldest->files, std::pair(file.stored_name, file.digest));
      });
  const std::chrono::sys_time until{std::chrono::milliseconds(*forgotten_until_ms_)};
  for (const GivenFile& file : files) {
    if ((!reaches_back && std::chrono::file_clock::to_sys(file.modified) > until) || find(file))
      continue;
    throw Error(
        std::format("{} may have been loaded: the table remembers its last {} files, and "
                    "none from before {}",
                    file.name, with_commas(kRememberedFiles), shown_time(*forgotten_until_ms_)),
        "leave out the files that were loaded by then; load an older one that is new on "
        "its own, with --allow-repeat");
  }
}

bool LoadedFiles::has_snapshot(int64_t id) const {
  return std::ranges::contains(loads_, id, &Load::snapshot_id);
}

Strings LoadedFiles::files_of(int64_t snapshot_id) const {
  const auto load = std::ranges::find(loads_, snapshot_id, &Load::snapshot_id);
  return load == loads_.end() ? Strings()
                              : Strings(std::from_range, load->files | std::views::keys);
}

SetProperties LoadedFiles::without(int64_t snapshot_id) const {
  std::vector<Load> loads = loads_;
  for (Load& load : loads) load.is_undone |= load.snapshot_id == snapshot_id;
  return update_to(loads);
}

SetProperties LoadedFiles::with(const std::vector<GivenFile>& files, const Snapshot& snapshot,
                                bool replaces) const {
  std::vector<Load> loads = loads_;
  loads.push_back({snapshot.id, snapshot.sequence_number, snapshot.timestamp_ms, replaces});
  for (const GivenFile& file : files)
    loads.back().files.emplace_back(file.stored_name, file.digest);
  return update_to(loads);
}

SetProperties LoadedFiles::update_to(const std::vector<Load>& loads) const {
  // Loads before a replace are kept too, since a rollback brings their rows back.
  Json kept = Json::array();
  size_t count = 0;
  std::optional<int64_t> forgotten = forgotten_until_ms_;
  for (const Load& load : loads | std::views::reverse) {
    if (count >= kRememberedFiles) {
      if (!load.is_undone) forgotten = std::max(forgotten.value_or(0), load.at_ms);
      continue;
    }
    count += load.files.size();
    Json& entry = kept.emplace_back(Json{{"snapshot", load.snapshot_id},
                                         {"sequence", load.sequence},
                                         {"at_ms", load.at_ms},
                                         {"files", load.files}});
    if (load.replaces) entry["replaces"] = true;
    if (load.is_undone) entry["undone"] = true;
    if (load.is_in_doubt) entry["in_doubt"] = true;
  }
  std::ranges::reverse(kept);
  return {{{kLoadedFilesKey, dump_json({{"format", kLoadedFilesFormat},
                                        {"forgotten_until_ms", or_null(forgotten)},
                                        {"loads", kept}})}}};
}

}  // namespace reble
