#include "branching/increment.h"

#include <format>

#include "iceberg/table_delta.h"
#include "query/increment_shape.h"

namespace reble {
namespace {

// Above this, changes that outweigh their table are slower to process than the table.
constexpr int64_t kSmallChangeBytes = int64_t{32} << 20;

struct ChangedInput {
  const Input* input;
  TableDelta delta;
};

std::string spelt(const Input& input) { return lower(join(input.spelling, ".")); }

int64_t bytes_of(const std::vector<Scan>& scans) {
  int64_t bytes = 0;
  for (const Scan& scan : scans) bytes += scan.bytes();
  return bytes;
}

class Incrementer {
 public:
  Incrementer(DuckDbSession& session, const BranchView& view, const Model& model,
              const WriteTarget& target)
      : session_(session), view_(view), model_(model), target_(target) {}

  std::expected<Increment, std::string> write(const EarlierBuild& build) {
    if (const std::string obstacle = find_changes(build); !obstacle.empty())
      return std::unexpected(obstacle);
    if (changed_.empty()) return Increment{.method = "no row that it reads has changed"};
    IncrementQuestion question{model_.query, target_.schema.fields};
    for (const ChangedInput& change : changed_) question.changed.insert(spelt(*change.input));
    for (const Input& input : model_.inputs) {
      for (const Field& column : view_.read(input.table).schema().fields)
        question.input_columns.insert(lower(column.name));
    }
    const IncrementShape shape = increment_shape(session_.engine(), question);
    if (!shape.obstacle.empty()) return std::unexpected(shape.obstacle);

    // Rows that come from no changed input cancel out, so there is no need to read theirs.
    for (const Input& input : model_.inputs) {
      if (question.changed.contains(spelt(input))) continue;
      if (shape.partners.contains(spelt(input))) {
        bind_whole(input);
      } else {
        session_.bind_empty(input.spelling, view_.read(input.table).schema().fields);
      }
    }
    RowPatch patch(session_, build.state, target_, model_.header.key);
    const std::string method =
        shape.group_columns.empty() ? by_row(patch, shape) : by_group(patch, shape);
    return Increment{patch.write(), method};
  }

 private:
  // Returns what stands in the way, if anything.
  std::string find_changes(const EarlierBuild& build) {
    Storage& storage = session_.storage();
    for (const Input& input : model_.inputs) {
      const TableState now = view_.read(input.table);
      const auto then = input_as_read(build, model_, now);
      const std::string& name = input.table.name;
      if (!then)
        return std::format(
            "{} has other columns now, or the snapshot that it was built from is gone", name);
      TableDelta delta = table_delta(storage, *then, now,
                                     session_.pruning(model_.facts.filter_for(input.spelling)));
      const int64_t lost = bytes_of(delta.lost);
      const int64_t whole =
          now.snapshot() == nullptr
              ? 0
              : number_property(now.snapshot()->summary, "total-files-size", INT64_MAX);
      if (delta.is_rewrite || (lost > kSmallChangeBytes && lost + bytes_of(delta.gained) > whole))
        return std::format("{} was rewritten", name);
      if (!delta.gained.empty() || !delta.lost.empty())
        changed_.push_back({&input, std::move(delta)});
    }
    return {};
  }

  void bind_whole(const Input& input) {
    session_.bind_table(input.spelling, view_.read(input.table),
                        model_.facts.filter_for(input.spelling));
  }

  // The query's rows, when the changed inputs hold only these parts of their changes.
  Relation query_over(std::initializer_list<std::vector<Scan> TableDelta::*> parts,
                      const UserQuery& query) {
    for (const auto& [input, delta] : changed_) {
      std::vector<Scan> scans;
      for (const auto part : parts) scans.append_range(delta.*part);
      if (scans.empty()) scans.push_back({.state = view_.read(input->table)});
      session_.bind_union(input->spelling, scans);
    }
    return session_.stage(query);
  }

  std::string by_row(RowPatch& patch, const IncrementShape& shape) {
    patch.add(query_over({&TableDelta::gained}, model_.query));
    const bool has_lost = std::ranges::any_of(
        changed_, [](const ChangedInput& change) { return !change.delta.lost.empty(); });
    if (has_lost || shape.has_fixed_rows)
      patch.take_away(query_over({&TableDelta::lost}, model_.query));
    return has_lost ? "only the files that changed were read" : "only the new files were read";
  }

  std::string by_group(RowPatch& patch, const IncrementShape& shape) {
    const int64_t groups =
        patch.clear_groups(query_over({&TableDelta::gained, &TableDelta::lost},
                                      {shape.unfiltered_sql, model_.query.origin}),
                           shape.group_columns);
    for (const Input& input : model_.inputs) bind_whole(input);
    patch.add(session_.stage(model_.query));
    Strings names;
    for (const size_t column : shape.group_columns)
      names.push_back(target_.schema.fields[column].name);
    return std::format("only {} of ({}) computed again", counted(groups, "value"), join(names));
  }

  DuckDbSession& session_;
  const BranchView& view_;
  const Model& model_;
  const WriteTarget& target_;
  std::vector<ChangedInput> changed_;
};

}  // namespace

std::expected<Increment, std::string> write_increment(DuckDbSession& session,
                                                      const BranchView& view, const Model& model,
                                                      const TableState& parent,
                                                      const WriteTarget& target) {
  if (const std::string why = why_no_shortcut(model, session.engine()); !why.empty())
    return std::unexpected(why);
  const auto provenance = provenance_of(parent);
  if (!provenance) return std::unexpected("another tool wrote its rows");
  if (!provenance->version.same_as(model.version)) return std::unexpected("its SQL is edited");
  const auto build = earlier_build(model, parent);
  if (!build || parent.schema_id != target.schema.id || provenance->spec_id != target.spec.id)
    return std::unexpected("its table's columns or layout have changed");
  try {
    return Incrementer(session, view, model, target).write(*build);
  } catch (const RepeatedKey&) {
    throw;
  } catch (const Error& error) {
    // A row that has since been deleted can fail a cast, say, and a full build never sees it.
    if (error.code() == Exit::Interrupted) throw;
    return std::unexpected("processing the changes failed: " + split(error.what(), '\n').front());
  }
}

}  // namespace reble
