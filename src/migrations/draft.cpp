#include "migrations/draft.h"

#include <format>
#include <ranges>

#include "base/ids.h"
#include "migrations/table_moves.h"
#include "project/table_names.h"
#include "publish/state_table.h"

namespace reble {

DraftTable::DraftTable(TableName name, TablePtr found) : before_(std::move(found)) {
  if (before_) now_ = *before_;
  now_.name = std::move(name);
}

int DraftTable::last_column_id() const {
  return std::max(metadata().last_column_id, highest_field_id(schema().fields));
}

void DraftTable::settle() {
  std::optional<Schema> schema = std::exchange(pending_, std::nullopt);
  if (schema && !schema->same_columns(metadata().current_schema()))
    update({AddSchema{std::move(*schema)}, SetCurrentSchema{kLastAdded}});
}

void DraftTable::update(const std::vector<Update>& updates) {
  settle();
  now_.metadata = apply_updates(std::move(now_.metadata), updates, 0);
  updates_.append_range(updates);
}

TablePtr DraftTable::settled() {
  settle();
  return std::make_shared<Table>(now_);
}

Change DraftTable::change() {
  settle();
  if (!before_) return {{AssertCreate{}}, updates_};
  const TableMetadata& base = before_->metadata;
  Change change{
      {AssertCurrentSchema{base.current_schema_id}, AssertDefaultSpec{base.default_spec_id},
       AssertDefaultSortOrder{base.default_sort_order_id}, AssertLastColumnId{base.last_column_id}},
      updates_};
  if (!base.uuid.empty()) change.requirements.emplace_back(AssertUuid{base.uuid});
  if (metadata().last_partition_id != base.last_partition_id)
    change.requirements.emplace_back(AssertLastPartitionId{base.last_partition_id});
  for (const std::string& ref : refs_relied_on_)
    change.requirements.emplace_back(AssertRef{ref, base.head(ref)});
  return change;
}

Draft::Draft(const Warehouse& warehouse, Engine& engine, Report& report, DraftOptions options,
             TableOverlay overlay)
    : warehouse_(warehouse),
      engine_(engine),
      report_(report),
      options_(std::move(options)),
      overlay_(std::move(overlay)) {}

Draft::~Draft() { clear(); }

void Draft::clear() {
  for (const DraftTable& table : tables_) {
    for (const std::string& location : table.written) warehouse_.storage.remove(location);
  }
  tables_.clear();
  by_name_.clear();
  overlay_.clear();
  names_to_commit.clear();
}

TableName Draft::qualified(const Strings& parts) const {
  std::span<const std::string> space = std::span(parts).first(parts.size() - 1);
  if (space.size() > 1 && !options_.exact_names && same_name(space[0], options_.catalog_name))
    space = space.subspan(1);
  const std::string spelt = join(space, ".");
  const bool own = space.empty() || (!options_.exact_names && same_name(spelt, options_.space));
  const TableName name{own ? options_.space : spelt, parts.back()};
  if (name.name.empty() || same_name(name.name, kStateTable) ||
      same_name(name.text(), options_.history.text()))
    throw Error(std::format("a revision cannot use the name '{}'", join(parts, ".")));
  return name;
}

DraftTable* Draft::find(const TableName& name) {
  if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
  TablePtr table;
  if (overlay_.contains(name)) {
    table = overlay_.at(name);
  } else if (!options_.from_nothing) {
    table = warehouse_.catalog.load_table(name);
  }
  return by_name_[name] = table ? &tables_.emplace_back(name, table) : nullptr;
}

DraftTable* Draft::resolve(const Strings& parts) { return find_alike(qualified(parts)); }

DraftTable* Draft::find_alike(const TableName& name) {
  if (DraftTable* table = find(name); table != nullptr || options_.exact_names) return table;
  std::vector<TableName> known;
  if (!options_.from_nothing) known = warehouse_.catalog.list_around(name.space).tables;
  known.append_range(overlay_ | std::views::keys);
  known.append_range(by_name_ | std::views::keys);
  std::erase_if(known, [&](const TableName& other) {
    return !same_name(other.text(), name.text()) || find(other) == nullptr;
  });
  return find(TableNames("", name.space, known).resolve({name.name}));
}

DraftTable& Draft::existing(const Strings& parts) {
  if (DraftTable* table = resolve(parts)) return *table;
  throw Error(std::format("there is no table {}", qualified(parts).text()),
              "check its name and the namespace")
      .as("NoSuchTableError");
}

void Draft::claim(const TableName& name, const DraftTable* claimant) {
  const DraftTable* holder = find_alike(name);
  if (holder != nullptr && (holder != claimant || holder->name() == name))
    throw Error(std::format("table {} exists already", holder->name().text()),
                "choose another name, or drop or rename that table first");
}

bool Draft::stages_tables() const {
  return (!options_.preview || options_.is_committed_later) &&
         warehouse_.catalog.applies_changes_itself();
}

TableName Draft::name_to_start(const TableName& name) {
  if (stages_tables()) {
    const auto created =
        static_cast<size_t>(std::ranges::count(tables_, nullptr, &DraftTable::before));
    return created < names_to_commit.size() ? names_to_commit[created]
                                            : name_to_commit(*this, DraftTable(name, nullptr));
  }
  // Removing one table's orphan files would delete those of another in the same folder.
  const bool had_owner = std::ranges::any_of(tables_, [&](const DraftTable& other) {
    return other.before() && other.before()->name == name;
  });
  return {name.space, name.name + (had_owner ? "_" + random_hex(8) : "")};
}

DraftTable& Draft::create(const TableName& name, TableDefinition definition) {
  claim(name);
  // Some catalogs choose a location only by starting the table, and only in a namespace they have.
  if (options_.preview && !options_.is_committed_later) {
    definition.location = kPreviewLocation;
  } else if (definition.location.empty()) {
    warehouse_.catalog.ensure_namespace(name.space);
  }
  const TableName started_as = name_to_start(name);
  const std::vector<Update> updates = creating_updates(warehouse_, started_as, definition);
  DraftTable& table = tables_.emplace_back(name, nullptr);
  table.started_as = started_as;
  table.update(updates);
  return *(by_name_[name] = &table);
}

void Draft::rename(DraftTable& table, const TableName& to) {
  claim(to, &table);
  by_name_[table.name()] = nullptr;
  by_name_[to] = &table;
  table.now_.name = to;
}

void Draft::bring_back(const TablePtr& table) {
  claim(table->name);
  DraftTable& returned = tables_.emplace_back(table->name, table);
  returned.brought_back_ = true;
  by_name_[table->name] = &returned;
}

void Draft::drop(DraftTable& table) {
  by_name_[table.name()] = nullptr;
  table.dropped_ = true;
}

void Draft::return_to(const Savepoint& savepoint) {
  for (const auto& [index, table] : std::views::enumerate(tables_)) {
    const bool was_there = index < std::ssize(savepoint.tables);
    const auto kept = was_there ? std::ssize(savepoint.tables[index].written) : 0;
    for (const std::string& location : table.written | std::views::drop(kept))
      warehouse_.storage.remove(location);
    if (was_there) table = savepoint.tables[index];
  }
  while (tables_.size() > savepoint.tables.size()) tables_.pop_back();
  by_name_ = savepoint.by_name;
  snapshot_ids.resize(savepoint.row_statements);
}

TableOverlay Draft::result() {
  TableOverlay overlay = overlay_;
  for (const auto& [name, table] : by_name_)
    overlay[name] = table != nullptr ? table->settled() : nullptr;
  return overlay;
}

}  // namespace reble
