#pragma once

#include "branching/edit_reach.h"
#include "branching/scratch_catalog.h"
#include "branching/workspace.h"
#include "diff/table_diff.h"

namespace reble {

struct BaselineTable {
  TableState state;
  Basis basis = Basis::Table;
  std::string note;  // Why the base's SQL was not run. It quotes no value of any row.
};

// What a branch's tables would hold without its edit: the base's SQL on the inputs that the branch
// read. Each is built when first asked for, and only where the base's own table is behind those
// inputs. Nothing is written to the catalog or the warehouse, and the states last as long as this.
class Baseline {
 public:
  Baseline(const Workspace& workspace, const BranchView& view);

  // The base's table for one that no edit reaches, since all its changes are what the branch is
  // for.
  BaselineTable of(const TableName& table);
  // Text that is the same only where `of` gives the same, and that takes no build. Empty if that
  // depends on a file, the date or a table without a pin.
  std::string recipe_of(const TableName& table);

 private:
  const BaselineTable& settle(const TableName& table);
  BaselineTable bring_up_to_date(const TableName& table, const Provenance& published);
  BaselineTable build(const Model& model, const Provenance& published, int64_t at_ms);
  [[nodiscard]] std::string obstacle_to(const Model& model, const Provenance& published,
                                        int64_t at_ms) const;
  [[nodiscard]] std::optional<Project> published_project(const TableName& table,
                                                         const Provenance& published) const;
  [[nodiscard]] std::optional<Provenance> published_build(const TableName& table) const;
  [[nodiscard]] int64_t time_of_build(const TableName& table) const;
  [[nodiscard]] BranchView unedited_view();
  void pin_what_pins_read();
  void pin_inputs_of(const TableState& state);
  bool follows_from_pins(const TableName& table, std::set<TableName>& seen) const;

  const Workspace& workspace_;
  const BranchView& view_;
  EditReach reach_;
  // The branch without its edit. Its scope has the tables that are read at the branch's ref.
  BranchRecord unedited_;
  bool has_all_pins_ = false;
  std::map<TableName, BaselineTable> settled_;
  std::map<TableName, std::string> recipes_;
  std::optional<ScratchCatalog> scratch_;
  std::optional<CatalogView> scratch_view_;
  Report unheard_;
};

}  // namespace reble
