#pragma once

#include <map>
#include <vector>

#include "project/model.h"
#include "project/table_names.h"

namespace reble {

using ModelList = std::vector<const Model*>;

// A checkout's models as a graph.
class Project {
 public:
  // Throws Error with Exit::BadModel for a duplicate name or a cycle.
  Project(std::vector<Model> models, TableNames names);
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;

  // Parents come before their children.
  [[nodiscard]] const ModelList& models() const { return ordered_; }
  [[nodiscard]] const Model* find(const TableName& table) const;
  [[nodiscard]] const TableNames& names() const { return names_; }
  // The models' tables and all that they read.
  [[nodiscard]] std::vector<TableName> tables() const;

 private:
  void sort();

  std::vector<Model> models_;
  TableNames names_;
  std::map<TableName, Model*> by_table_;
  ModelList ordered_;
};

// Throws Error when two names would be one table to the engine and two to the catalog.
std::vector<Input> resolve_inputs(const QueryFacts& facts, const TableNames& names);

Strings names_of(const ModelList& models);

}  // namespace reble
