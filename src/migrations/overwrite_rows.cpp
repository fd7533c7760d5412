#include <format>
#include <ranges>

#include "engine/duckdb/partitioning.h"
#include "engine/duckdb/sql_text.h"
#include "engine/variant_nulls.h"
#include "iceberg/row_lineage.h"
#include "iceberg/transform.h"
#include "migrations/apply.h"
#include "migrations/assignment.h"
#include "migrations/columns.h"
#include "migrations/ddl/render.h"
#include "migrations/row_values.h"

namespace reble {
namespace {

class Overwrite {
 public:
  Overwrite(Draft& draft, DraftTable& table, const OverwriteRows& overwrite)
      : table_(table),
        overwrite_(overwrite),
        writer_(draft, table),
        session_(writer_.session()),
        state_(TableState::at_ref(table.settled(), kMain)),
        schema_(table.schema()),
        spec_(table.spec()) {}

  void run() {
    refuse_own_names(schema_.fields);
    read_choices();
    table_.row_changes.push_back(description());
    table_.row_sql.push_back(join(overwrite_.rows.columns) + overwrite_.rows.query);
    table_.rely_on(kMain);
    const InsertRows bound{overwrite_.rows.columns, writer_.bind_inputs(overwrite_.rows.query)};
    const std::string select = inserted_select(session_, schema_.fields, bound, constants_);
    if (!writer_.reads_rows()) {
      writer_.write(select, schema_, {kAnyFile});
      return;
    }
    Scan scan = plan_scan(session_.storage(), with_row_lineage(state_));
    if (writer_.reads_own_table()) refuse_variant_nulls(session_, session_.storage(), scan);
    files_ = writer_.write_files(select, schema_);
    if (spec_.unpartitioned()) {
      writer_.finish({.parent_files = scan.tasks.empty() ? ParentFiles::Keep : ParentFiles::Drop,
                      .files = files_});
      return;
    }
    std::set<std::string> removed = clear_partitions(std::move(scan));
    writer_.finish({.files = files_, .removed = std::move(removed)});
  }

 private:
  [[nodiscard]] std::string description() const {
    Strings fields;
    for (const auto& [field, value] : overwrite_.partition)
      fields.push_back(to_text(field) + (value.empty() ? "" : " = " + value));
    if (fields.empty()) return "overwrite all rows";
    return std::format("overwrite {} ({})",
                       is_static() ? "the partition" : "each partition that gets rows",
                       join(fields));
  }

  [[nodiscard]] bool is_static() const { return constants_.size() == overwrite_.partition.size(); }

  [[nodiscard]] std::string full_clause() const {
    Strings names;
    for (const PartitionField& field : spec_.fields) {
      if (field.transform.op != Transform::Op::Void) names.push_back(ddl::render_name(field.name));
    }
    return std::format("PARTITION ({})", join(names));
  }

  [[nodiscard]] const PartitionField& field_for(const LayoutTerm& term) const {
    const auto source = find_column(schema_.fields, path_of(schema_.fields, term.column));
    for (const PartitionField& field : spec_.fields) {
      if (!source.empty() && field.source_id == source.back()->id &&
          field.transform == term.transform)
        return field;
    }
    for (const PartitionField& field : spec_.fields) {
      if (term.transform.op == Transform::Op::Identity && same_name(field.name, term.column) &&
          field.transform.op != Transform::Op::Void)
        return field;
    }
    throw Error(std::format("it is not partitioned by {}", to_text(term)),
                spec_.unpartitioned()
                    ? "leave PARTITION out to replace all its rows, or write DELETE and INSERT"
                    : "write " + full_clause());
  }

  // With a field left out, what Spark replaces depends on a setting of its session.
  void read_choices() {
    std::set<const PartitionField*> named;
    for (const auto& [term, value] : overwrite_.partition) {
      const PartitionField& field = field_for(term);
      if (!named.insert(&field).second)
        throw Error(std::format("the partition field {} is named twice", field.name));
      if (!value.empty()) fix(field, value);
    }
    for (const PartitionField& field : spec_.fields) {
      if (field.transform.op == Transform::Op::Void || named.contains(&field)) continue;
      throw Error(std::format("it is partitioned by {}, so this could replace all of those "
                              "partitions or only the ones that get rows",
                              field.name),
                  std::format("write {} for the ones that get rows; to replace more, write DELETE "
                              "and then INSERT INTO",
                              full_clause()));
    }
  }

  void fix(const PartitionField& field, const std::string& value) {
    const Field* column = find_id(schema_.fields, field.source_id);
    if (field.transform.op != Transform::Op::Identity || column == nullptr)
      throw Error(
          std::format("the partition field {} is not a column, and takes no value", field.name),
          "name it without one, and the rows say which partitions are replaced");
    writer_.bind_inputs(std::format("SELECT ({})", value));
    const Type type = type_of_value(session_, value, "(SELECT 1)");
    // Kept, so that every row gets the same value.
    const std::string kept = std::format("__reble_partition{}", column->id);
    session_.keep(kept,
                  std::format("SELECT {} AS v FROM (SELECT ({}) AS given)",
                              assigned("given", type, *column), value),
                  1);
    constants_[column->id] = std::format("(SELECT v FROM {})", kept);
  }

  std::set<std::string> replaced_partitions() {
    std::set<std::string> keys;
    for (const DataFile& file : files_) keys.insert(partition_key(file.partition));
    if (!keys.empty() || !is_static()) return keys;
    // One that is named in full is emptied even by a query without rows.
    Strings values;
    for (const auto& [id, value] : constants_)
      values.push_back(
          std::format("{} AS {}", value, sql::name(find_id(schema_.fields, id)->name)));
    const auto numbers = std::make_shared<duck::PartitionNumbers>(spec_);
    const std::string number = session_.connection().call_sql(
        numbers, duck::FunctionTable::Result::Integer, duck::partition_sources_sql(spec_, schema_));
    const Json row =
        session_.rows(std::format("SELECT {} FROM (SELECT {})", number, join(values))).at(0);
    return {partition_key(numbers->values(row[0].get<size_t>()))};
  }

  // Returns the files that go. One of an earlier partitioning may also hold rows that must stay,
  // and those are written again.
  std::set<std::string> clear_partitions(Scan scan) {
    const std::set<std::string> keys = replaced_partitions();
    std::set<std::string> removed;
    const auto is_current = [&](const ScanTask& task) { return task.file.spec_id == spec_.id; };
    for (const ScanTask& task : scan.tasks) {
      if (is_current(task) && keys.contains(partition_key(task.file.partition)))
        removed.insert(task.file.path);
    }
    std::erase_if(scan.tasks, is_current);
    if (scan.tasks.empty() || keys.empty()) return removed;

    const Schema stored = scan.state.schema();
    const std::string is_replaced = session_.connection().call_sql(
        std::make_shared<duck::InPartitions>(spec_, keys), duck::FunctionTable::Result::Boolean,
        duck::partition_sources_sql(spec_, schema_));
    session_.bind({kTargetRows}, scan, kTargetFile);
    std::set<std::string> mixed = writer_.narrow_target(
        std::move(scan),
        std::format("SELECT DISTINCT {} FROM {} WHERE {}", kTargetFile, kTargetRows, is_replaced));
    if (mixed.empty()) return removed;
    files_.append_range(writer_.write_files(
        std::format("SELECT * FROM {} WHERE NOT {}", kTargetRows, is_replaced), stored));
    removed.merge(mixed);
    return removed;
  }

  DraftTable& table_;
  const OverwriteRows& overwrite_;
  RowWriter writer_;
  DuckDbSession& session_;
  TableState state_;
  Schema schema_;
  PartitionSpec spec_;
  std::map<int, std::string> constants_;  // The SQL for each column that PARTITION gives a value.
  std::vector<DataFile> files_;
};

}  // namespace

void overwrite_rows(Draft& draft, DraftTable& table, const OverwriteRows& overwrite) {
  Overwrite(draft, table, overwrite).run();
}

}  // namespace reble
