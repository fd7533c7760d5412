#pragma once

#include <mutex>

#include "publish/state.h"

namespace reble {

// Tables and state as one command saw them, so that all its answers agree. Thread-safe.
class CatalogView {
 public:
  // Loads these tables and the state together. Others are loaded when first asked for.
  CatalogView(Catalog& catalog, const std::string& space, std::vector<TableName> names);

  [[nodiscard]] const State& state() const { return state_; }
  // Null for a table that does not exist.
  TablePtr table(const TableName& name);
  TablePtr reload(const TableName& name);
  // As it is now. A record is as long as its branch has models, so it is parsed only if it changed.
  std::shared_ptr<const State> latest_state();

 private:
  State load(const std::string& space, std::vector<TableName> names);

  Catalog& catalog_;
  std::mutex mutex_;
  std::map<TableName, TablePtr> tables_;
  State state_;
  std::shared_ptr<const State> latest_;
};

// The warehouse from one branch. A record with no tables gives the view of its base.
class BranchView {
 public:
  BranchView(CatalogView& catalog, BranchRecord record)
      : catalog_(catalog), record_(std::move(record)) {}

  [[nodiscard]] const BranchRecord& record() const { return record_; }
  [[nodiscard]] CatalogView& catalog() const { return catalog_; }

  // The base as it is now.
  [[nodiscard]] TableState base(const TableName& name) const;
  // The base as the branch first saw it; as it is now, where there is no anchor or it is lost.
  [[nodiscard]] TableState anchored(const TableName& name) const;
  [[nodiscard]] bool anchor_is_lost(const TableName& name) const;
  [[nodiscard]] std::string anchor_token(const TableName& name) const;
  // What a build is committed on: the base's head, as long as that has the anchor's rows.
  [[nodiscard]] TableState parent_of_build(const TableName& name) const;
  [[nodiscard]] StepOrder order_for(const TableName& name) const {
    const auto order = record_.orders.find(name);
    return order == record_.orders.end() ? StepOrder() : order->second;
  }
  [[nodiscard]] bool has_built(const TableName& name) const;
  // What the branch has of it in the catalog.
  [[nodiscard]] TableState stored(const TableName& name) const;
  // What a query on the branch reads: the same, as the rehearsed revisions leave it.
  [[nodiscard]] TableState read(const TableName& name) const;

 private:
  CatalogView& catalog_;
  BranchRecord record_;
};

}  // namespace reble
