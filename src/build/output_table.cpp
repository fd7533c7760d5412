#include "build/output_table.h"

#include <format>

#include "build/describe.h"
#include "diff/row_patch.h"
#include "publish/departures.h"

namespace reble {
namespace {

TableWish wish_for(const BuildSite& site, const BranchView& view, const Model& model,
                   const Fields& columns) {
  for (const std::string& key : model.key) {
    if (find_named(columns, key) == nullptr)
      site.report.warn(std::format("{}: the key {} is not a column, so diff will fail",
                                   model.query.origin, key));
  }
  check_described_columns(model, columns);
  try {
    check_storable(columns);
  } catch (const Error& error) {
    throw error.at(std::format("{}: table {}", model.query.origin, model.table.text()));
  }
  return {model.table,
          columns,
          model.partition_by,
          model.sort_by,
          view.record().base_ref,
          view.record().name,
          view.catalog().table(model.table)
              ? ""
              : folder_for_new_table(site.warehouse.catalog, view.catalog().state(), model.table)};
}

}  // namespace

void check_output(const BuildSite& site, const BranchView& view, const Model& model,
                  const Fields& columns) {
  plan_table(site.warehouse.storage, view.catalog().table(model.table),
             wish_for(site, view, model, columns));
}

PreparedTable prepare_output(const BuildJob& job, const Fields& columns) {
  return prepare_table(job.site.warehouse, wish_for(job.site, job.view, job.model, columns),
                       placeholder_summary(job.provenance));
}

void check_written_key(EngineSession& session, Storage& storage, const TableWrite& write,
                       const Strings& key) {
  Scan written{.state = {write.target.table, std::nullopt, write.target.schema_id}};
  for (const DataFile& file : write.added) written.tasks.push_back({file});
  try {
    check_key_is_unique(session, written, key);
  } catch (const Error&) {
    write.remove_files(storage);
    throw;
  }
}

WriteTarget target_in(const PreparedTable& prepared) {
  const TableMetadata& table = prepared.table->metadata;
  return {table, table.schema(prepared.schema_id), 0, table.spec(prepared.spec_id),
          table.sort_order(prepared.sort_order_id)};
}

}  // namespace reble
