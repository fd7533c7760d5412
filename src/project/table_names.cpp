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
  for (const TableName& name : known) remember(name);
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

void TableNames::add_model(const TableName& name) {
  if (exchanged_.contains(name)) return;
  if (remember(name)) unlisted_.insert(name);
  models_[lower(name.name)].insert(name);
}

std::vector<TableName> TableNames::models() const {
  return {std::from_range, models_ | std::views::values | std::views::join};
}

std::vector<TableName> TableNames::models_named(std::string_view bare_name) const {
  const auto found = models_.find(lower(bare_name));
  if (found == models_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

TableName TableNames::resolve_typed(const std::string& name) const {
  if (std::ranges::contains(models_named(name), default_space_, &TableName::space))
    return resolve({default_space_, name});
  return resolve(split(name, '.'));
}

void TableNames::exchange(const TableName& first, const TableName& second) {
  exchanged_[first] = second;
  exchanged_[second] = first;
}

bool TableNames::remember(const TableName& name) const {
  const auto [first, last] = by_folded_name_.equal_range(folded(name));
  if (std::any_of(first, last, [&](const auto& entry) { return entry.second == name; }))
    return false;
  by_folded_name_.emplace(folded(name), name);
  return true;
}

TableName TableNames::resolve(const Strings& parts) const {
  const std::scoped_lock lock(*listing_);
  const TableName table = look_up(parts);
  return exchanged_.contains(table) ? exchanged_.at(table) : table;
}

TableName TableNames::look_up(const Strings& parts) const {
  TableName spelt{join(std::span(parts).first(parts.size() - 1), "."), parts.back()};
  if (parts.size() == 1) {
    const std::vector<TableName> named = models_named(spelt.name);
    if (named.size() > 1)
      throw Error(std::format("{} could mean the model {}", spelt.name,
                              join(named | std::views::transform(&TableName::text), " or ")),
                  "write it with its namespace; in SQL, the namespace default needs double quotes");
    spelt.space = named.empty() ? default_space_ : named.front().space;
  }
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
