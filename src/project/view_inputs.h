#pragma once

#include "project/project.h"
#include "project/project_query.h"

namespace reble {

// Writes out the catalog's views that a query names, so that it reads their tables. The catalog is
// asked only about a name that is neither a table nor a model, and an engine's life sees one
// version of each view. For one thread at a time.
class ViewInputs {
 public:
  ViewInputs(Engine& engine, Catalog& catalog, const TableNames& names)
      : engine_(engine), catalog_(catalog), names_(names) {}

  // Throws Error, naming the view, for one that cannot be run.
  [[nodiscard]] ReadQuery written_out(ReadQuery read);
  // Such a view becomes the model's `refusal`, since someone else's view must not stop the other
  // models. The model's version stays that of its own SQL.
  void write_out(Model& model);
  // Asks the catalog nothing.
  bool may_name_view(const Model& model);

 private:
  class Gathering;

  bool is_table(const TableName& name);
  // Null for a table, a model, and a name that nothing has.
  std::shared_ptr<const View> view_at(const TableName& name);
  bool write_out(UserQuery& query, QueryFacts& facts);

  Engine& engine_;
  Catalog& catalog_;
  const TableNames& names_;
  std::optional<TableNames> probe_;
};

// The same project, whose models read the tables of the views that they name.
Project with_views_written_out(Project project, Engine& engine, Catalog& catalog);

}  // namespace reble
