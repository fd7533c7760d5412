#include "branching/forgetting.h"

#include <format>

#include "diff/remainder.h"
#include "iceberg/table_delta.h"
#include "project/placement.h"
#include "project/view_versions.h"
#include "publish/provenance.h"

namespace reble {
namespace {

// Whether the base still has what a step read, through any models without memory between.
class SourceSearch {
 public:
  SourceSearch(const BuildSite& site, CatalogView& catalog, std::string base_ref, bool minds_gains)
      : site_(site), catalog_(catalog), base_ref_(std::move(base_ref)), minds_gains_(minds_gains) {}

  std::string what_has_moved_on(const Provenance& build) {
    const EngineKind engine = engine_named(build.engine).value_or(EngineKind::DuckDb);
    if (!build.day.empty() && build.day != date_on(site_.engine, engine, site_.warehouse.clock()))
      return "the date";
    for (const auto& [file, version] : build.files) {
      const std::string now =
          is_view_mark(file)
              ? current_view_version(site_.warehouse.catalog, file)
              : site_.sources.files().of(file, site_.engine, site_.warehouse.storage);
      if (now != version) return file_in_words(file);
    }
    for (const auto& [input, read] : build.inputs) {
      if (!seen_.emplace(input, read.rows).second) continue;
      if (std::string moved = what_has_moved_on(input, read); !moved.empty()) return moved;
    }
    return {};
  }

 private:
  std::string what_has_moved_on(const std::string& input, const InputVersion& read) {
    const TableState now = TableState::at_ref(catalog_.table(table_called(input, "")), base_ref_);
    const auto then = now.table && now.table->metadata.uuid == read.uuid
                          ? state_with_rows(now, read.rows)
                          : std::nullopt;
    if (!then) return input;
    if (const auto build = provenance_of(*then); build && !build->memory)
      return what_has_moved_on(*build);
    const bool has_rows =
        rows_version(now) == read.rows ||
        (!minds_gains_ && table_delta(site_.warehouse.storage, *then, now, {}).lost.empty());
    return has_rows ? "" : input;
  }

  const BuildSite& site_;
  CatalogView& catalog_;
  std::string base_ref_;
  bool minds_gains_;
  std::set<std::pair<std::string, int64_t>> seen_;
};

}  // namespace

std::optional<int64_t> remembered_rows(const BuildSite& site, const TableState& state,
                                       const std::string& base_ref) {
  const auto build = last_build(state, base_ref);
  if (!build || !build->memory) return std::nullopt;
  Storage& storage = site.warehouse.storage;
  return counted_scan(site.engine, storage, plan_scan(storage, state)).rows;
}

bool names_table(const Workspace& workspace, const Strings& names, const TableName& table) {
  return std::ranges::any_of(
      names, [&](const std::string& name) { return is_name_of(workspace, name, table); });
}

std::optional<Error> refuse_discards(const Workspace& workspace,
                                     const std::map<TableName, int64_t>& rows,
                                     const Strings& names) {
  Strings losses;
  Strings all;
  for (const auto& [table, count] : rows) {
    all.push_back(short_name(workspace, table));
    if (!names_table(workspace, names, table))
      losses.push_back(std::format("{} of {}", counted(count, "row"), all.back()));
  }
  if (losses.empty()) return std::nullopt;
  return Error(
      Exit::Blocked,
      std::format("this would discard {}, which cannot be computed again", join(losses, " and ")),
      "to do that on purpose: reble promote --discard " + join(all, ","));
}

std::string why_step_is_unrepeatable(const BuildSite& site, CatalogView& catalog,
                                     const std::string& base_ref, const TableState& before,
                                     const TableState& after) {
  const auto made = provenance_of(after);
  if (!made || !made->memory || rows_version(before) == rows_version(after)) return {};
  // What an edit alone made of the same inputs is the very thing that a revert is for.
  const auto earlier = provenance_of(before);
  if (earlier && earlier->memory && earlier->memory->sources == made->memory->sources &&
      (!made->memory->read_what_passes || !earlier->version.same_as(made->version)))
    return {};
  if (made->memory->read_what_passes)
    return "it read the clock, or something else that cannot be read again";
  // A history sees only the latest of a key's rows, so even a row that is added hides one.
  const bool is_history = kind_named(made->memory->kind) == ModelKind::History;
  const std::string moved =
      SourceSearch(site, catalog, base_ref, is_history).what_has_moved_on(*made);
  return moved.empty() ? "" : std::format("{} has changed since", moved);
}

}  // namespace reble
