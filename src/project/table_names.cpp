#include "project/table_names.h"

#include <format>

#include "base/error.h"

namespace reble {
namespace {

TableName folded(const TableName& name) { return {lower(name.space), lower(name.name)}; }

}  // namespace

TableNames::TableNames(std::string catalog_name, std::string default_space,
                       std::span<const TableName> known)
    : catalog_name_(std::move(catalog_name)), default_space_(std::move(default_space)) {
  for (const TableName& name : known) add(name);
}

TableNames::TableNames(std::string catalog_name, std::string default_space, Catalog& catalog)
    : catalog_name_(std::move(catalog_name)),
      default_space_(std::move(default_space)),
      catalog_(&catalog) {}

void TableNames::list(const std::string& space) const {
  if (catalog_ == nullptr || !listed_.insert(space).second) return;
  const Listing listing = catalog_->list_around(space);
  for (const TableName& name : listing.tables) remember(name);
  if (listing.is_whole_catalog) catalog_ = nullptr;
}

void TableNames::add(const TableName& name) { remember(name); }

void TableNames::remember(const TableName& name) const {
  const auto [first, last] = by_folded_name_.equal_range(folded(name));
  if (std::none_of(first, last, [&](const auto& entry) { return entry.second == name; })) {
    by_folded_name_.emplace(folded(name), name);
  }
}

TableName TableNames::resolve(const Strings& parts) const {
  TableName spelt{join(std::span(parts).first(parts.size() - 1), "."), parts.back()};
  if (parts.size() == 1) spelt.space = default_space_;
  list(spelt.space);
  if (parts.size() == 3 && same_name(parts[0], catalog_name_) &&
      !by_folded_name_.contains(folded(spelt))) {
    spelt.space = parts[1];
    list(spelt.space);
  }
  Strings candidates;
  const auto [first, last] = by_folded_name_.equal_range(folded(spelt));
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second == spelt) return spelt;
    candidates.push_back(entry->second.text());
  }
  if (candidates.size() > 1) {
    throw Error(std::format("{} could mean {}", join(parts, "."), join(candidates, " or ")),
                "spell it in the table's own case");
  }
  return candidates.empty() ? spelt : first->second;
}

}  // namespace reble
