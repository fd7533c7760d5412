#include "catalog/hive/hive_catalog.h"

#include <format>
#include <ranges>

#include "base/threads.h"
#include "catalog/encryption.h"
#include "catalog/fence.h"
#include "catalog/hive/hive_entry.h"
#include "catalog/hive_conventions.h"
#include "catalog/metadata_files.h"

namespace reble {
namespace {

constexpr int64_t kLateAnswerMs = 3000;
constexpr const char* kLocksKey = "engine.hive.lock-enabled";

std::string iceberg_pointer(const TableName& name, const Thrift& entry) {
  std::string pointer = entry_pointer(entry);
  if (pointer.empty())
    throw Error(std::format("{} is in the metastore, and is not an Iceberg table", name.text()));
  return pointer;
}

Error changed_meanwhile(const TableName& name, std::string_view action) {
  return Error(std::format("another writer came first while table {} was being {}", name.text(),
                           action),
               "run the command again")
      .as(kConcurrentError);
}

}  // namespace

HiveCatalog::HiveCatalog(Properties properties, const Environment& environment, Storage& storage,
                         Clock clock)
    : properties_(std::move(properties)),
      storage_(storage),
      clock_(std::move(clock)),
      timing_(lock_timing(properties_)),
      client_(properties_, environment),
      metastore_(client_),
      cache_(storage) {}

std::vector<TableName> HiveCatalog::list_tables() {
  std::vector<TableName> names;
  for (const std::string& database : metastore_.databases())
    names.append_range(list_around(database).tables);
  return names;
}

Listing HiveCatalog::list_around(const std::string& space) {
  Listing listing;
  for (const Thrift& entry : metastore_.entries(space, metastore_.table_names(space))) {
    if (!entry_pointer(entry).empty()) listing.tables.push_back(entry_name(entry));
  }
  std::ranges::sort(listing.tables);
  return listing;
}

// Whoever got the lock that we lost may have read the table before our write. What the table shows
// is final only once they have let go.
void HiveCatalog::outwait_rivals(const TableName& name) {
  std::unique_lock guard(mutex_);
  if (!unsettled_.contains(name)) return;
  guard.unlock();
  const MetastoreLock turn(client_, name, timing_, report());
  guard.lock();
  unsettled_.erase(name);
}

std::vector<TablePtr> HiveCatalog::load_tables(std::span<const TableName> names) {
  for (const TableName& name : names) outwait_rivals(name);
  if (names.size() == 1) return {read(names[0]).table};
  std::map<std::string, Strings> by_database;
  for (const TableName& name : names) by_database[lower(name.space)].push_back(lower(name.name));
  std::map<TableName, Thrift> entries;
  for (const auto& [database, tables] : by_database) {
    for (Thrift& entry : metastore_.entries(database, tables)) {
      const TableName key{database, lower(entry_name(entry).name)};
      entries[key] = std::move(entry);
    }
  }
  Pointers pointers;
  for (const TableName& name : names) {
    if (const auto entry = entries.find({lower(name.space), lower(name.name)});
        entry != entries.end())
      pointers[name] = iceberg_pointer(name, entry->second);
  }
  return cache_.tables(names, pointers);
}

// As in Java, the table's own word beats the catalog's.
bool HiveCatalog::takes_locks(const Properties& table_properties) const {
  const std::string usual =
      first_property(properties_, {kLocksKey, std::string("iceberg.") + kLocksKey});
  return !same_name(property(table_properties, kLocksKey, usual), "false");
}

HiveCatalog::Held HiveCatalog::read(const TableName& name) {
  Held held{.entry = metastore_.entry(name)};
  if (held.entry.exists())
    held.table = cache_.tables({&name, 1}, {{name, iceberg_pointer(name, held.entry)}})[0];
  return held;
}

HiveCatalog::Held HiveCatalog::hold(const TableName& name, const Change& change) {
  if (const std::scoped_lock guard(mutex_); left_locked_.contains(name))
    throw Error(left_locked_.at(name));
  Held held = read(name);
  // Java keeps a hash of the metadata as it would write it, and refuses a table that differs.
  if (held.table &&
      (is_encrypted(held.entry) || held.table->metadata.properties.contains(kEncryptionKey)))
    throw Error(std::format("table {}: encrypted tables are not supported", name.text()),
                "on Hive not even a tag is added to one, since Java could then not load it; use an "
                "engine that has its keys")
        .as(kEncryptedError);
  Properties settings = held.table ? held.table->metadata.properties : Properties();
  for (const Update& update : change.updates) {
    if (const auto* set = std::get_if<SetProperties>(&update); set != nullptr && !held.table)
      settings.insert(set->values.begin(), set->values.end());
  }
  if (!takes_locks(settings)) {
    if (held.table && !checks_pointers(held))
      throw Error(Exit::Usage,
                  std::format("table {}: without a lock, this metastore lets one commit replace "
                              "another",
                              name.text()),
                  std::format("it needs locks: unset {} for the catalog and, in Hive or Spark, for "
                              "the table",
                              kLocksKey));
    return held;
  }
  auto lock = std::make_unique<MetastoreLock>(client_, name, timing_, report());
  held = read(name);
  held.lock = std::move(lock);
  return held;
}

// Asks with a wrong pointer, and with a change that is refused if the pointer is not.
bool HiveCatalog::checks_pointers(const Held& held) {
  if (held.lock && (fails_pointer_checks_ || is_marked_unchecked(held.entry))) return false;
  if (has_checked_pointer_) return true;
  const MetastoreAnswer answer =
      metastore_.replace(held.table->name, "none", with_another_partition_key(held.entry));
  if (is_lost_race(answer)) has_checked_pointer_ = true;
  if (!has_checked_pointer_ && !held.lock && !answer.message.contains("partition keys"))
    throw answer.error().at("table " + held.table->name.text());
  return has_checked_pointer_;
}

// The pointer is named even under a lock, so that a request that is held up on the way cannot undo
// later commits. A metastore that fails at this takes long to say so, hence the mark.
MetastoreAnswer HiveCatalog::replace(const Held& held, const Thrift& entry) {
  const TableName& name = held.table->name;
  if (!held.lock || !(fails_pointer_checks_ || is_marked_unchecked(held.entry))) {
    MetastoreAnswer answer =
        metastore_.replace(name, entry_parameters(held.entry).at("metadata_location"), entry);
    if (!is_about_pointer_check(answer)) return answer;
    if (!held.lock) {
      throw Error(Exit::Usage, answer.error().what(),
                  std::format("this metastore needs locks: unset {}", kLocksKey));
    }
    if (held.has_lost_lock()) return answer;
    fails_pointer_checks_ = true;
  }
  return metastore_.replace(name, "", marked_unchecked(entry));
}

// Hive 2 stores a type that it lacks, and then fails every writer's next change to the table.
bool HiveCatalog::needs_hive2_types(const Table& table) {
  const auto has_zone = [](const Field& field) {
    return hive_type(field.type, true) != hive_type(field.type, false);
  };
  return flag_property(properties_, "hive.hive2-compatible") ||
         (std::ranges::any_of(table.metadata.current_schema().fields, has_zone) &&
          metastore_.is_hive2());
}

MetastoreAnswer HiveCatalog::point_at(const Table& next, const Held& held) {
  const bool is_hive2 = needs_hive2_types(next);
  if (!held.table) return metastore_.create(new_hive_entry(next, client_.user(), is_hive2));
  const Thrift entry = next_hive_entry(held.entry, *held.table, next, is_hive2);
  MetastoreAnswer answer = replace(held, entry);
  if (!is_about_column_types(answer)) return answer;
  // By default the metastore compares columns by position, which suits Hive's own tables. No reader
  // of Iceberg uses its list, and any writer's next commit may complete one that was cut short.
  return replace(held, without_retyped_columns(entry, held.entry));
}

bool HiveCatalog::has_pointed_at(const Table& next) {
  return has_had_file(read(next.name).table, next.metadata_location);
}

// The metastore may still be at work on an unanswered request. The caller's lock is kept meanwhile,
// since a metastore that does not check pointers would let it land on top of the next writer's.
bool HiveCatalog::lands_soon(const std::function<bool()>& has_landed) {
  const Uninterruptible finding_out;
  for (const Stopwatch waited; !has_landed(); pause_for(100)) {
    if (waited.elapsed_ms() > kLateAnswerMs) return false;
  }
  return true;
}

// The lock was confirmed just before the write, so the metastore itself has stalled, or someone has
// removed the lock. One that does not check pointers then hides what was lost.
void HiveCatalog::warn_of_lost_lock(const Held& held, std::string_view during) {
  if (!held.table || checks_pointers(held)) return;
  report().warn(std::format(
      "table {}: our lock was lost during {}, and this metastore does not check pointers: look for "
      "other writers' commits that followed {}",
      held.table->name.text(), during, held.table->metadata_location));
}

// Where pointers are not checked, only the lock keeps an unanswered write from landing on top of
// the next writer's.
void HiveCatalog::guard_against_late_write(const Held& held, const MetastoreAnswer& answer) {
  if (answer.kind != MetastoreAnswer::Kind::Lost || !held.table || !held.lock ||
      checks_pointers(held))
    return;
  const TableName& name = held.table->name;
  const Error locked(
      Exit::Usage,
      std::format("table {}: a write got no answer and may yet be applied, so lock {} keeps other "
                  "writers out until the metastore expires it",
                  name.text(), held.lock->abandon()),
      "try again after the metastore's hive.txn.timeout");
  report().warn(locked.what());
  const std::scoped_lock guard(mutex_);
  left_locked_.emplace(name, locked);
}

CommitResult HiveCatalog::try_commit(const TableName& name, const Change& change, bool& raced) {
  using enum CommitResult::Outcome;
  const Held held = hold(name, change);
  if (const auto conflict = conflict_with_fence(name, entry_parameters(held.entry), clock_()))
    return *conflict;
  if (const auto conflict = find_conflict(held.table ? &held.table->metadata : nullptr, change))
    return {Conflict, std::format("{}: {}", name.text(), *conflict)};
  const NextMetadata next =
      write_next_metadata(storage_, name, held.table, change.updates, clock_());
  const std::string lost_lock = name.text() + ": the metastore did not confirm our lock";
  const Uninterruptible committing;
  if (held.has_lost_lock()) {
    storage_.remove(next.table->metadata_location);
    raced = true;
    return {Conflict, lost_lock};
  }
  const MetastoreAnswer answer = point_at(*next.table, held);
  bool has_landed = answer.ok();
  bool is_refused = is_final_refusal(answer);
  try {
    // A rival may have been this very request, which the metastore tries again by itself.
    if (!has_landed && answer.kind == MetastoreAnswer::Kind::Raised)
      has_landed = has_pointed_at(*next.table);
    if (answer.kind == MetastoreAnswer::Kind::Lost)
      has_landed = lands_soon([&] { return has_pointed_at(*next.table); });
  } catch (const std::exception&) {
    is_refused = false;
  }
  if (!has_landed && is_refused) {
    storage_.remove(next.table->metadata_location);
    raced = is_lost_race(answer) || (held.table && !metastore_.entry(name).exists());
    if (!raced) throw answer.error().at("table " + name.text());
    return {Conflict, name.text() + ": another writer committed first"};
  }
  if (held.has_lost_lock()) {
    warn_of_lost_lock(held, "a commit");
    const std::scoped_lock guard(mutex_);
    unsettled_.insert(name);
    return {Unknown, lost_lock};
  }
  if (!has_landed) {
    guard_against_late_write(held, answer);
    return {Unknown, answer.error().what()};
  }
  cache_.keep(next.table);
  for (const std::string& location : next.obsolete) storage_.remove(location);
  return {};
}

CommitResult HiveCatalog::commit(const Changes& changes) {
  const auto& [name, change] = *changes.begin();
  return commit_despite_races([&](bool& raced) { return try_commit(name, change, raced); });
}

bool HiveCatalog::drop_table(const Table& table) {
  Held held = hold(table.name);
  if (!held.table || held.table->metadata_location != table.metadata_location) return false;
  if (held.has_lost_lock()) throw changed_meanwhile(table.name, "dropped");
  const Uninterruptible dropping;
  const Properties parameters = entry_parameters(held.entry);
  const Thrift fence = with_parameters(held.entry, fenced(parameters, Fence::Drop, clock_()));
  const MetastoreAnswer fencing = replace(held, fence);
  const auto is_fenced = [&] {
    return property(entry_parameters(metastore_.entry(table.name)), "metadata_location") ==
           entry_parameters(fence).at("metadata_location");
  };
  if (!fencing.ok() && !(is_final_refusal(fencing) ? is_fenced() : lands_soon(is_fenced))) {
    if (is_lost_race(fencing)) return false;
    guard_against_late_write(held, fencing);
    throw fencing.error().at("table " + table.name.text());
  }
  const MetastoreAnswer answer = metastore_.drop(table.name);
  if (answer.exception == "NoSuchObjectException") return false;
  const auto is_gone = [&] { return !metastore_.entry(table.name).exists(); };
  if (answer.ok() || (!is_final_refusal(answer) && lands_soon(is_gone))) return true;
  // The fence stays if the drop may yet be carried out.
  if (answer.kind != MetastoreAnswer::Kind::Lost) {
    held.entry = fence;
    replace(held, with_parameters(held.entry, unfenced(parameters)));
  }
  throw answer.error().at("table " + table.name.text());
}

void HiveCatalog::check_rename(const TableName& name) {
  if (const Held held = read(name); held.table) renamed_hive_entry(held.entry, name);
}

void HiveCatalog::rename_table(const TableName& from, const TableName& to) {
  const Held held = hold(from);
  if (!held.table) throw Error(std::format("there is no table {}", from.text()));
  if (held.has_lost_lock()) throw changed_meanwhile(from, "renamed");
  const MetastoreAnswer answer = replace(held, renamed_hive_entry(held.entry, to));
  if (is_lost_race(answer)) throw changed_meanwhile(from, "renamed");
  if (held.has_lost_lock()) warn_of_lost_lock(held, "its renaming");
  const auto is_renamed = [&] {
    const TablePtr now = read(to).table;
    return now && now->metadata.uuid == held.table->metadata.uuid;
  };
  if (answer.ok() || (!is_final_refusal(answer) && lands_soon(is_renamed))) return;
  guard_against_late_write(held, answer);
  throw answer.error().at("table " + from.text());
}

void HiveCatalog::register_table(const TableName& name, const std::string& metadata_location) {
  const TablePtr table = read_table(storage_, name, metadata_location);
  const MetastoreAnswer answer = point_at(*table, {});
  if (!answer.ok() &&
      (is_final_refusal(answer) || !lands_soon([&] { return has_pointed_at(*table); })))
    throw answer.error().at("table " + name.text());
}

void HiveCatalog::ensure_namespace(const std::string& space) {
  if (metastore_.database_location(space)) return;
  std::string folder = property(properties_, "warehouse");
  while (folder.ends_with('/')) folder.pop_back();
  metastore_.create_database(space, folder.empty() ? "" : folder + "/" + lower(space) + ".db");
}

std::string HiveCatalog::location_for(const TableName& name) {
  const std::string warehouse = property(properties_, "warehouse");
  std::string folder = metastore_.database_location(name.space).value_or("");
  // Every database has a location, by default on HDFS or on the metastore's own disk.
  const auto is_local = [](const std::string& path) {
    return path.starts_with("file:") || path.starts_with('/');
  };
  if (!warehouse.empty() &&
      (folder.starts_with("hdfs:") || (is_local(folder) && !is_local(warehouse))))
    folder.clear();
  return table_folder(name, folder, warehouse, ".db");
}

}  // namespace reble
