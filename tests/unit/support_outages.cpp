#include "support_outages.h"

#include <fstream>

#include "maintenance/reachable.h"

namespace reble::test {

class UnreliableWarehouse::FaultyCatalog : public Catalog {
 public:
  FaultyCatalog(UnreliableWarehouse& owner, CatalogKind kind)
      : owner_(owner), inner_(owner.lake_.real_catalog), kind_(kind) {}

  std::vector<TableName> list_tables() override { return reading().list_tables(); }
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override {
    return reading().load_tables(names);
  }
  std::vector<TableName> list_views(const std::string& space) override {
    return inner_.list_views(space);
  }
  std::shared_ptr<const View> load_view(const TableName& name) override {
    return inner_.load_view(name);
  }
  std::string location_for(const TableName& name) override { return reading().location_for(name); }
  bool has_transactions() override { return kind_ != CatalogKind::OneAtATime; }
  bool applies_changes_itself() override { return kind_ == CatalogKind::SloppyServer; }

  CommitResult commit(const Changes& changes) override {
    EXPECT_TRUE(has_transactions() || changes.size() == 1);
    if (kind_ == CatalogKind::Exact) return commit_whole(changes);
    std::map<size_t, Changes> in_order;
    for (const auto& [name, change] : changes) {
      const TablePtr table = inner_.load_table(name);
      if (const auto conflict = find_conflict(table ? &table->metadata : nullptr, change))
        return {CommitResult::Outcome::Conflict, *conflict};
      in_order[change.position][name] = change;
    }
    for (const auto& [position, one] : in_order) {
      try {
        if (CommitResult result = commit_whole(one);
            result.outcome != CommitResult::Outcome::Committed)
          return result;
      } catch (const Error& error) {
        if (position == in_order.begin()->first) throw;
        return {CommitResult::Outcome::Unknown, error.what()};
      }
    }
    return {};
  }

  bool drop_table(const Table& table) override {
    bool dropped = false;
    writing([&] { dropped = inner_.drop_table(table); });
    return dropped;
  }
  void rename_table(const TableName& from, const TableName& to) override {
    writing([&] { inner_.rename_table(from, to); });
  }
  void register_table(const TableName& name, const std::string& location) override {
    writing([&] { inner_.register_table(name, location); });
  }
  void ensure_namespace(const std::string& space) override {
    writing([&] { inner_.ensure_namespace(space); });
  }

 private:
  Catalog& reading() {
    owner_.enter(false);
    return inner_;
  }

  void writing(const std::function<void()>& effect) {
    const bool fails_after = owner_.enter(true);
    effect();
    if (fails_after) throw Error("the answer was lost");
  }

  CommitResult commit_whole(const Changes& changes) {
    const bool fails_after = owner_.enter(true);
    if (owner_.before_commit) owner_.before_commit(changes);
    const CommitResult result = inner_.commit(changes);
    return fails_after ? CommitResult{CommitResult::Outcome::Unknown, "the answer was lost"}
                       : result;
  }

  UnreliableWarehouse& owner_;
  Catalog& inner_;
  CatalogKind kind_;
};

class UnreliableWarehouse::FaultyStorage : public LocalStorage {
 public:
  explicit FaultyStorage(UnreliableWarehouse& owner) : owner_(owner) {}

  std::string read(const std::string& location) override {
    owner_.enter(false);
    return LocalStorage::read(location);
  }
  void write(const std::string& location, std::string_view bytes) override {
    writing([&] { LocalStorage::write(location, bytes); });
  }
  void make_durable(const std::string& location) override {
    if (location.ends_with(".parquet")) writing([] {});
  }
  bool remove(const std::string& location) override {
    return succeeds([&] { writing([&] { LocalStorage::remove(location); }); });
  }
  void remove_folder(const std::string& location) override {
    succeeds([&] { writing([&] { LocalStorage::remove_folder(location); }); });
  }

 private:
  void writing(const std::function<void()>& effect) {
    const bool fails_after = owner_.enter(true);
    effect();
    if (fails_after) throw Error("the answer was lost");
  }

  UnreliableWarehouse& owner_;
};

UnreliableWarehouse::UnreliableWarehouse(TestWarehouse& lake, CatalogKind kind)
    : lake_(lake),
      catalog_(std::make_unique<FaultyCatalog>(*this, kind)),
      storage_(std::make_unique<FaultyStorage>(*this)) {}

UnreliableWarehouse::~UnreliableWarehouse() = default;

Warehouse UnreliableWarehouse::warehouse() const { return {*catalog_, *storage_, lake_.clock}; }

void UnreliableWarehouse::fail_at(int call, Fault fault) {
  const std::scoped_lock lock(mutex_);
  calls_.clear();
  failing_call_ = call;
  fault_ = fault;
}

std::vector<bool> UnreliableWarehouse::calls() {
  const std::scoped_lock lock(mutex_);
  return calls_;
}

bool UnreliableWarehouse::enter(bool writes) {
  const std::scoped_lock lock(mutex_);
  const auto call = std::ssize(calls_);
  calls_.push_back(writes);
  const bool is_dead = fault_ == Fault::Killed && failing_call_ >= 0 && call > failing_call_;
  if (is_dead || (call == failing_call_ && (fault_ == Fault::Before || !writes)))
    throw Error("the call failed");
  return call == failing_call_;
}

SavedWarehouse::SavedWarehouse(TestWarehouse& lake) : lake_(lake) {
  for (const std::string& file : lake.folder.files()) files_[file] = read_file(file);
}

void SavedWarehouse::restore() const {
  for (const std::string& file : lake_.folder.files()) {
    if (!files_.contains(file)) fs::remove(file);
  }
  for (const auto& [file, bytes] : files_) {
    // The catalog's file is open, so it is written in place.
    if (file.ends_with(".db") || !fs::exists(file)) std::ofstream(file, std::ios::binary) << bytes;
  }
}

Strings missing_files(TestWarehouse& lake) {
  Strings missing;
  for (const TablePtr& table : lake.real_catalog.load_tables(lake.real_catalog.list_tables())) {
    for (const std::string& path : Reach(lake.storage).add(table->metadata) | std::views::keys) {
      if (!fs::exists(path)) missing.push_back(path);
    }
  }
  return missing;
}

std::vector<unsigned> history_seeds(unsigned usual) {
  const auto setting = [](const char* name, unsigned fallback) {
    const char* given = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
    return given == nullptr ? fallback : parse_number<unsigned>(given).value_or(fallback);
  };
  const unsigned first = setting("REBLE_FIRST_HISTORY", 0);
  return std::views::iota(first, first + setting("REBLE_HISTORIES", usual)) |
         std::ranges::to<std::vector>();
}

bool succeeds(const std::function<void()>& command) {
  try {
    command();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace reble::test
