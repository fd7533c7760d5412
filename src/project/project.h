#pragma once

#include <map>
#include <vector>

#include "project/model.h"
#include "project/table_names.h"

namespace reble {

using ModelList = std::vector<const Model*>;

// Models as a graph, whichever loader read them.
class Project {
 public:
  // Throws Error with Exit::BadModel for a duplicate name or a cycle.
  Project(std::vector<Model> models, TableNames names);
  // The models point at one another, which a move keeps true and a copy would not.
  Project(Project&&) = default;
  Project& operator=(Project&&) = default;

  // Parents come before their children.
  [[nodiscard]] const ModelList& models() const { return ordered_; }
  [[nodiscard]] const Model* find(const TableName& table) const;
  // Those two know only the models that are stored. An inline one's children are those that have it
  // written out, and it is nobody's parent or child.
  [[nodiscard]] const ModelList& inline_models() const { return inline_; }
  [[nodiscard]] const Model* find_inline(const TableName& table) const;
  [[nodiscard]] ModelList with_inline_models() const;
  [[nodiscard]] const TableNames& names() const { return names_; }
  // The models' tables and all that they read.
  [[nodiscard]] std::vector<TableName> tables() const;
  // The models of these tables, parents first.
  [[nodiscard]] ModelList models_of(const std::set<TableName>& tables) const;
  // The tables that those models read and do not build themselves.
  [[nodiscard]] std::set<TableName> outside_inputs(const std::set<TableName>& tables) const;

  // Has the model of one name use the table of another, which no model has. From then on each of
  // the two names stands for the other's table.
  void keep_in(const TableName& name, const TableName& table);

 private:
  void link_inline_models();
  void sort();

  std::vector<Model> models_;
  TableNames names_;
  std::map<TableName, Model*> by_table_;
  ModelList ordered_;
  ModelList inline_;
};

// Throws Error when two names would be one table to the engine and two to the catalog.
std::vector<Input> resolve_inputs(const QueryFacts& facts, const TableNames& names,
                                  const std::map<std::string, TableName>& bare_names = {});

Strings names_of(const ModelList& models);

}  // namespace reble
