#include "catalog/pointer_cache.h"

#include "base/threads.h"
#include "catalog/metadata_files.h"

namespace reble {
namespace {

constexpr int64_t kListingLastsMs = 2000;

}  // namespace

std::vector<TablePtr> PointerCache::tables(std::span<const TableName> names,
                                           const Pointers& pointers) {
  std::vector<TablePtr> tables(names.size());
  std::vector<size_t> moved;
  size_t threads = 1;
  {
    const std::scoped_lock lock(mutex_);
    for (size_t i = 0; i < names.size(); ++i) {
      const auto pointer = pointers.find(names[i]);
      if (pointer == pointers.end()) continue;
      tables[i] = tables_[names[i]];
      if (tables[i] && tables[i]->metadata_location == pointer->second) continue;
      moved.push_back(i);
      threads = std::max(threads, storage_.parallel_reads(pointer->second));
    }
  }
  parallel_for(
      moved.size(),
      [&](size_t at) {
        const TableName& name = names[moved[at]];
        keep(tables[moved[at]] = read_table(storage_, name, pointers.at(name)));
      },
      threads);
  return tables;
}

void PointerCache::keep(const TablePtr& table) {
  const std::scoped_lock lock(mutex_);
  tables_[table->name] = table;
}

void PointerCache::keep_listing(const std::string& space, const Pointers& pointers) {
  const std::scoped_lock lock(mutex_);
  listings_[space] = {pointers, Stopwatch()};
}

std::optional<Pointers> PointerCache::take_listing(const std::string& space) {
  const std::scoped_lock lock(mutex_);
  const auto listing = listings_.extract(space);
  if (!listing || listing.mapped().second.elapsed_ms() > kListingLastsMs) return std::nullopt;
  return std::move(listing.mapped().first);
}

void PointerCache::forget_listings() {
  const std::scoped_lock lock(mutex_);
  listings_.clear();
}

}  // namespace reble
