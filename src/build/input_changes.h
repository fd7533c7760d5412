#pragma once

#include "build/ways.h"
#include "iceberg/table_delta.h"
#include "query/increment_shape.h"

namespace reble {

// What a model's inputs have gained and lost since an earlier build, bound in a session.
class InputChanges {
 public:
  using Part = std::vector<Scan> TableDelta::*;

  // What to do about an input whose files were written again, mostly with the same rows.
  enum class Rewrites : uint8_t { AsTheyAre, PairedOff };

  // Or why the query cannot be run on the changes alone. `output` are the query's columns.
  static std::expected<InputChanges, Reason> since(DuckDbSession& session, const BuildJob& job,
                                                   const Provenance& build, const Fields& output,
                                                   Rewrites rewrites = Rewrites::AsTheyAre);

  [[nodiscard]] bool empty() const { return changed_.empty(); }
  [[nodiscard]] bool has_lost_rows() const;
  [[nodiscard]] const IncrementShape& shape() const { return shape_; }
  // The query's rows, when the changed inputs hold only these parts of their changes.
  Relation query_over(std::initializer_list<Part> parts, const UserQuery& query);

 private:
  struct Changed {
    const Input* input;
    TableDelta delta;
    std::string remainder;  // If set, the name under which the rows that differ are kept.
  };

  InputChanges(DuckDbSession& session, const BuildJob& job) : session_(session), job_(job) {}
  std::optional<Reason> find(const Provenance& build, Rewrites rewrites);
  std::string pair_off(const TableDelta& delta);
  std::optional<Reason> analyse_and_bind(const Fields& output);

  DuckDbSession& session_;
  const BuildJob& job_;
  std::vector<Changed> changed_;
  IncrementShape shape_;
};

}  // namespace reble
