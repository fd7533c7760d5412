#include "maintenance/copy/displacement.h"

#include <format>

#include "diff/remainder.h"
#include "engine/duckdb/partitioning.h"
#include "engine/duckdb/sql_text.h"
#include "engine/variant_nulls.h"
#include "iceberg/row_lineage.h"
#include "iceberg/transform.h"

namespace reble {
namespace {

class Displacer {
 public:
  Displacer(const CopyEnds& ends, const TableState& present, const Filter& filter)
      : ends_(ends),
        session_(ends.engine, ends.destination.storage),
        scan_(plan_scan(ends.destination.storage, present, session_.pruning(filter))) {}

  Displacement by_key(const Strings& key, const Scan& staged) {
    // Under a configured collation, one key would also take the rows of others.
    session_.rows("SET SESSION default_collation = ''");
    session_.bind({"staged"}, staged);
    Strings matches;
    for (const std::string& column : key)
      matches.push_back(std::format("staged.{0} IS NOT DISTINCT FROM present.{0}", column));
    take(all_tasks(), "SEMI JOIN staged ON " + join(matches, " AND "),
         "ANTI JOIN staged ON " + join(matches, " AND "));
    return std::move(result_);
  }

  Displacement by_condition(const std::string& condition) {
    if (condition == "true") {
      take_whole(all_tasks());
    } else {
      take(all_tasks(), "WHERE " + condition, "WHERE NOT " + condition);
    }
    return std::move(result_);
  }

  // A filter may be narrower than a partition, and a file of an earlier spec wider.
  Displacement by_partition(const Scan& staged, const std::string& filter) {
    const TableMetadata& table = scan_.state.table->metadata;
    const PartitionSpec& spec = table.spec(table.default_spec_id);
    std::set<std::string> partitions;
    for (const ScanTask& task : staged.tasks) partitions.insert(partition_key(task.file.partition));
    std::vector<size_t> wholly;
    std::vector<size_t> partly;
    for (const size_t task : all_tasks()) {
      const DataFile& file = scan_.tasks[task].file;
      if (file.spec_id == spec.id && !partitions.contains(partition_key(file.partition))) continue;
      (file.spec_id == spec.id && filter == "true" ? wholly : partly).push_back(task);
    }
    take_whole(wholly);
    if (partitions.empty()) return std::move(result_);
    const std::string condition = session_.connection().call_sql(
        std::make_shared<duck::InPartitions>(spec, std::move(partitions)),
        duck::FunctionTable::Result::Boolean,
        duck::partition_sources_sql(spec, scan_.state.schema()));
    take(partly, std::format("WHERE {} AND {}", condition, filter),
         std::format("WHERE NOT ({} AND {})", condition, filter));
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<size_t> all_tasks() const {
    return std::views::iota(size_t{0}, scan_.tasks.size()) | std::ranges::to<std::vector>();
  }

  void take_whole(const std::vector<size_t>& tasks) {
    for (const size_t task : tasks) result_.removed.insert(scan_.tasks[task].file.path);
    result_.rows += counted_scan(ends_.engine, session_.storage(), part_of(scan_, tasks)).rows;
  }

  // `going` and `staying` are clauses that split the rows of "present" between them.
  void take(const std::vector<size_t>& candidates, const std::string& going,
            const std::string& staying) {
    if (candidates.empty()) return;
    const Schema& schema = scan_.state.schema();
    std::string file_column = "__file";
    while (find_named(schema.fields, file_column) != nullptr) file_column += "_";
    session_.bind({"present"}, part_of(scan_, candidates), file_column);
    std::vector<size_t> touched;
    for (const Json& row : session_.rows(
             std::format("SELECT present.{}, count(*) FROM present {} GROUP BY 1 ORDER BY 1",
                         sql::name(file_column), going))) {
      touched.push_back(candidates.at(row[0]));
      result_.removed.insert(scan_.tasks[touched.back()].file.path);
      result_.rows += row[1].get<int64_t>();
    }
    if (touched.empty()) return;
    Scan losing = part_of(scan_, touched);
    losing.state = with_row_lineage(losing.state);
    const Schema& kept = losing.state.schema();
    refuse_variant_nulls(session_, session_.storage(), losing);
    session_.bind({"present"}, losing);
    result_.survivors =
        write_data_files(session_,
                         {std::format("(SELECT present.* FROM present {}) AS q({})", staying,
                                      sql::numbered("c", kept.fields.size())),
                          kept.fields},
                         {scan_.state.table->metadata, kept, losing.bytes()});
  }

  const CopyEnds& ends_;
  DuckDbSession session_;
  Scan scan_;
  Displacement result_;
};

}  // namespace

Displacement displace_rows(const CopyEnds& ends, const CopyRequest& request,
                           const CopySource& source, const TableState& present,
                           const Scan& staged) {
  switch (request.mode) {
    case CopyMode::Append: return {};
    case CopyMode::Upsert:
      return Displacer(ends, present, {})
          .by_key(upsert_key_columns(source.columns(), request), staged);
    case CopyMode::OverwritePartition:
      return Displacer(ends, present, {}).by_partition(staged, source.condition());
    case CopyMode::Overwrite:
      return Displacer(ends, present, source.filter_facts().filter_for({"source"}))
          .by_condition(source.condition());
  }
  std::unreachable();
}

}  // namespace reble
