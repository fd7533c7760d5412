#pragma once

#include "support.h"

namespace reble::test {

// How a catalog takes a commit of several tables.
enum class CatalogKind : uint8_t {
  Exact,         // In a transaction of our own, as SQLite and PostgreSQL do.
  OneAtATime,    // Not at all, as Glue.
  SloppyServer,  // It says that it does, and commits them in turn, as Apache's REST test server.
};

enum class Fault : uint8_t { Before, After, Killed };

// A test warehouse, reached through a catalog and a storage that fail at one chosen call.
class UnreliableWarehouse {
 public:
  UnreliableWarehouse(TestWarehouse& lake, CatalogKind kind);
  UnreliableWarehouse(const UnreliableWarehouse&) = delete;
  UnreliableWarehouse& operator=(const UnreliableWarehouse&) = delete;
  ~UnreliableWarehouse();

  [[nodiscard]] Warehouse warehouse() const;
  // Counts calls from 0 again. `Killed` lets the call take effect, and fails every later one.
  void fail_at(int call, Fault fault);
  void recover() { fail_at(-1, Fault::Before); }
  // For each call since then: whether it can change anything.
  [[nodiscard]] std::vector<bool> calls();

  // Called before each commit of one table or more, for another writer to get in first.
  std::function<void(const Changes&)> before_commit;

 private:
  class FaultyCatalog;
  class FaultyStorage;

  // Returns whether the call is to fail after its effect; throws if it is to fail before.
  bool enter(bool writes);

  TestWarehouse& lake_;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Storage> storage_;
  std::mutex mutex_;
  std::vector<bool> calls_;
  int failing_call_ = -1;
  Fault fault_ = Fault::Before;
};

// A copy of a warehouse's files, which is far quicker to go back to than to build again.
class SavedWarehouse {
 public:
  explicit SavedWarehouse(TestWarehouse& lake);
  void restore() const;

 private:
  TestWarehouse& lake_;
  std::map<std::string, std::string> files_;
};

// Reads every manifest of every snapshot, and returns the files that they name and that are gone.
Strings missing_files(TestWarehouse& lake);

// As many as usual from 0, unless REBLE_HISTORIES or REBLE_FIRST_HISTORY says otherwise.
std::vector<unsigned> history_seeds(unsigned usual);

// Runs the command, and returns whether it succeeded.
bool succeeds(const std::function<void()>& command);

}  // namespace reble::test
