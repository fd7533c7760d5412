#include "publish/trials.h"

#include <format>

#include "base/ids.h"

namespace reble {

TablePtr load_again(const Warehouse& warehouse, const TableName& name) {
  if (TablePtr table = warehouse.catalog.load_table(name)) return table;
  throw Error(Exit::Usage,
              std::format("the catalog took the table {}, and does not show it", name.text()),
              "check that its user may load tables, and that nothing caches its answers");
}

void try_a_ref(const Warehouse& warehouse, const TableName& name, const std::string& ref,
               bool is_tag) {
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    const TablePtr table = load_again(warehouse, name);
    transaction.change(*table).updates.emplace_back(
        SetRef{ref, {.snapshot_id = table->metadata.head(kMain).value_or(0), .is_tag = is_tag}});
  });
}

std::string refs_rejected(const Error& error) {
  return std::format(
      "this catalog rejects table refs (branches and tags), which data branches are made of: {}",
      error.what());
}

std::string try_a_file(Storage& storage, const std::string& folder) {
  std::string file = std::format("{}/.probe-{}", folder, random_hex(12));
  storage.write(file, "probe");
  try {
    if (storage.read(file) != "probe")
      throw Error(file + " does not hold what was written to it",
                  "check any proxy on the way to the store");
  } catch (const Error&) {
    storage.remove(file);
    throw;
  }
  return file;
}

}  // namespace reble
