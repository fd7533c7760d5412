#pragma once

#include "build/ways.h"
#include "iceberg/table_delta.h"
#include "query/increment_shape.h"

namespace reble {

// What a model's inputs have gained and lost since an earlier build, bound in a session.
class InputChanges {
 public:
  using Part = std::vector<Scan> TableDelta::*;

  // Or why the query cannot be run on the changes alone. `output` are the query's columns.
  static std::expected<InputChanges, Reason> since(DuckDbSession& session, const BuildJob& job,
                                                   const Provenance& build, const Fields& output);

  [[nodiscard]] bool empty() const { return changed_.empty(); }
  [[nodiscard]] bool has_lost_rows() const;
  [[nodiscard]] const IncrementShape& shape() const { return shape_; }
  // The query's rows, when the changed inputs hold only these parts of their changes.
  Relation query_over(std::initializer_list<Part> parts, const UserQuery& query);

 private:
  struct Changed {
    const Input* input;
    TableDelta delta;
  };

  InputChanges(DuckDbSession& session, const BuildJob& job) : session_(session), job_(job) {}
  std::optional<Reason> find(const Provenance& build);
  std::optional<Reason> analyse_and_bind(const Fields& output);

  DuckDbSession& session_;
  const BuildJob& job_;
  std::vector<Changed> changed_;
  IncrementShape shape_;
};

}  // namespace reble
