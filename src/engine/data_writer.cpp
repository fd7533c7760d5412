#include "engine/data_writer.h"

#include <format>
#include <set>

#include "base/error.h"
#include "base/ids.h"
#include "engine/duckdb/conform.h"
#include "engine/duckdb/file_series.h"
#include "engine/duckdb/file_stats.h"
#include "engine/duckdb/float_signs.h"
#include "engine/duckdb/own_footers.h"
#include "engine/duckdb/partitioning.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/spatial.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/table_files.h"
#include "engine/parquet_annotation.h"
#include "iceberg/name_rules.h"

namespace reble {
namespace {

constexpr int64_t kDefaultFileBytes = int64_t{512} << 20;

std::string field_ids(const Fields& fields) {
  Strings entries;
  for (const Field& field : fields) {
    entries.push_back(field.type.nested()
                          ? std::format("{}: {{__duckdb_field_id: {}, {}}}", sql::text(field.name),
                                        field.id, field_ids(field.type.fields))
                          : std::format("{}: {}", sql::text(field.name), field.id));
  }
  return join(entries);
}

std::string codec_options(const Properties& properties) {
  std::string codec = lower(property(properties, "write.parquet.compression-codec", "zstd"));
  if (codec == "none") codec = "uncompressed";
  if (!std::ranges::contains(
          Strings{"zstd", "snappy", "gzip", "brotli", "lz4", "lz4_raw", "uncompressed"}, codec)) {
    throw Error(std::format("the Parquet codec {} is not supported", codec),
                "change the table property write.parquet.compression-codec");
  }
  if (codec != "zstd") return "COMPRESSION " + codec;
  return std::format("COMPRESSION zstd, COMPRESSION_LEVEL {}",
                     number_property(properties, "write.parquet.compression-level", 1));
}

// Variants go unshredded, which every reader knows, and geometries as Parquet's own type.
std::string type_options(const Fields& columns) {
  Strings variants;
  for (const Field& column : columns) {
    if (column.type.kind == Kind::Variant) variants.push_back(sql::text(column.name) + ": 'NULL'");
  }
  return ", GEOPARQUET_VERSION 'none'" +
         (variants.empty() ? "" : std::format(", SHREDDING {{{}}}", join(variants)));
}

std::string as_stored(const std::string& select, const Fields& columns) {
  Strings spatial;
  for (const Field& column : columns) {
    const std::string name = sql::name(column.name);
    if (column.type.spatial())
      spatial.push_back(std::format("{} AS {}", duck::stored_spatial_sql(name, column.type), name));
  }
  return spatial.empty() ? select
                         : std::format("SELECT * REPLACE ({}) FROM ({})", join(spatial), select);
}

// The files that one stream of rows has filled, in order.
using FileSeries = std::vector<DataFile>;

// Rows are written once, and keep their order from file to file. Only a partition that must be
// sorted, or a file that a single row group makes too large, is written a second time.
class Writer {
 public:
  Writer(DuckDbSession& session, const WriteTarget& target, const std::string& encoding)
      : session_(session),
        storage_(session.storage()),
        target_(target),
        folder_(std::format("{}/{}", target.table.data_folder(), random_uuid())),
        target_bytes_(
            std::max<int64_t>(number_property(target.table.properties,
                                              "write.target-file-size-bytes", kDefaultFileBytes),
                              1)),
        order_by_(duck::order_by_sql(session.connection(), target.order, target.schema)),
        encoding_(encoding + type_options(target.schema.fields)) {}

  std::vector<DataFile> write(const Relation& source) {
    try {
      storage_.prepare_folder(folder_);
      const std::string select = duck::conforming_select(source, target_.schema);
      std::vector<DataFile> files;
      for (const DataFile& file :
           target_.spec.unpartitioned() ? write_whole(select) : write_partitions(select))
        files.append_range(to_size(file));
      for (DataFile& file : files) {
        file.spec_id = target_.spec.id;
        file.partition.resize(target_.spec.fields.size());
        if (!order_by_.empty()) file.sort_order_id = target_.order.id;
        storage_.make_durable(file.path);
        annotate(file);
        duck::remember_own_footer(session_.connection().footers(),
                                  duck::engine_path(session_.connection(), storage_, file.path),
                                  file.record_count, target_.schema.fields);
      }
      if (files.empty()) storage_.remove_folder(folder_);
      return files;
    } catch (...) {
      storage_.remove_folder(folder_);
      throw;
    }
  }

 private:
  void annotate(DataFile& file) {
    std::string bytes;
    for (const Field& column : target_.schema.fields) {
      if (!column.type.spatial() || duck::can_mark_in_parquet(column.type)) continue;
      if (bytes.empty()) bytes = storage_.read(file.path);
      annotate_as_spatial(bytes, column);
    }
    if (bytes.empty()) return;
    storage_.write(file.path, bytes);
    file.size_bytes = std::ssize(bytes);
  }

  // The files come with the partition's number, for a partitioned write, in place of its values.
  std::vector<FileSeries> copy(const std::string& select, const std::string& destination,
                               const std::string& options) {
    const std::string root = duck::engine_path(session_.connection(), storage_, folder_);
    std::vector<FileSeries> all;
    for (const Json& first : session_.rows(std::format(
             "COPY ({}) TO {} (FORMAT {}, {} {}, {}{}, FIELD_IDS {{{}}}, RETURN_STATS{})",
             as_stored(select, target_.schema.fields), sql::text(root + destination),
             duck::kFileSeries, duck::kFullFileBytes, target_bytes_,
             codec_options(target_.table.properties), encoding_, field_ids(target_.schema.fields),
             options))) {
      const auto described = [&](const Json& row) {
        DataFile file = duck::describe_written_file(row, target_.schema, target_.table.properties);
        file.path = folder_ + row[0].get<std::string>().substr(root.size());
        for (const Json& number : first[5])
          file.partition.emplace_back(
              parse_number<int64_t>(number.get<std::string>()).value_or(-1));
        return file;
      };
      FileSeries files{described(first)};
      if (const auto later = optional_member<std::string>(first[6], duck::kLaterFiles)) {
        for (const Json& row : parse_json(*later)) files.push_back(described(row));
      }
      if (files.front().record_count > 0) {
        all.push_back(std::move(files));
      } else {
        storage_.remove(files.front().path);
      }
    }
    return all;
  }

  FileSeries copy_whole(const std::string& select, const std::vector<Value>& partition,
                        const std::string& options = {}) {
    auto files = copy(select, std::format("/{:05}.parquet", next_file_++), options) |
                 std::views::join | std::ranges::to<FileSeries>();
    for (DataFile& file : files) file.partition = partition;
    return files;
  }

  std::string read_back(std::span<const DataFile> files) {
    Strings paths;
    Strings names;
    for (const DataFile& file : files)
      paths.push_back(sql::path(duck::engine_path(session_.connection(), storage_, file.path)));
    for (const Field& column : target_.schema.fields)
      names.push_back(std::format("f.c{} AS {}", names.size(), sql::name(column.name)));
    return std::format("SELECT {} FROM read_parquet([{}], hive_partitioning = false) AS f({})",
                       join(names), join(paths), sql::numbered("c", names.size()));
  }

  std::vector<DataFile> write_whole(const std::string& select) {
    // Rows that wait for their turn take memory, which a large load has no reason to spend.
    if (order_by_.empty() && target_.expected_bytes > target_bytes_)
      return copy_whole(select, {}, ", PRESERVE_ORDER false");
    return copy_whole(order_by_.empty() ? select : std::format("FROM ({}){}", select, order_by_),
                      {});
  }

  std::vector<DataFile> write_partitions(const std::string& select) {
    const auto partitions = std::make_shared<duck::PartitionNumbers>(target_.spec);
    const std::string number =
        session_.connection().call_sql(partitions, duck::FunctionTable::Result::Integer,
                                       duck::partition_sources_sql(target_.spec, target_.schema));
    std::string column = "part";
    while (find_named(target_.schema.fields, column) != nullptr) column += "_";
    std::map<int64_t, std::vector<DataFile>> by_number;
    // DuckDB starts a new series whenever it comes back to one of very many partitions.
    std::set<int64_t> scattered;
    // The folder is new. DuckDB would list it to make sure, which S3 Tables refuses.
    for (const FileSeries& series :
         copy(std::format("SELECT *, {} AS {} FROM ({})", number, column, select), "",
              std::format(", OVERWRITE_OR_IGNORE, PARTITION_BY ({})", column))) {
      const int64_t index = std::get<int64_t>(series.front().partition.at(0));
      if (by_number.contains(index)) scattered.insert(index);
      by_number[index].append_range(series);
    }

    const auto is_final = [&](int64_t index) {
      return order_by_.empty() && !scattered.contains(index);
    };
    std::vector<SizedFile> drafts;
    for (const auto& [index, written] : by_number) {
      if (is_final(index)) continue;
      for (const DataFile& file : written) drafts.push_back({file.path, file.size_bytes});
    }
    storage_.expect_engine_reads(drafts);

    std::vector<DataFile> files;
    Strings spent;
    for (auto& [index, written] : by_number) {
      for (DataFile& file : written) file.partition = partitions->values(index);
      if (is_final(index)) {
        files.append_range(written);
        continue;
      }
      files.append_range(copy_whole(std::format("FROM ({}){}", read_back(written), order_by_),
                                    written.front().partition));
      spent.push_back(written.front().path.substr(0, written.front().path.rfind('/')));
      if (spent.size() >= storage_.parallel_reads(folder_))
        remove_folders(std::exchange(spent, {}));
    }
    remove_folders(spent);
    return files;
  }

  void remove_folders(const Strings& folders) {
    parallel_for(
        folders.size(), [&](size_t i) { storage_.remove_folder(folders[i]); }, folders.size());
  }

  std::vector<DataFile> to_size(const DataFile& file) {
    if (file.size_bytes <= target_bytes_ + (target_bytes_ / 4) || file.record_count == 1)
      return {file};
    const int64_t pieces =
        std::min(file.record_count, (file.size_bytes + target_bytes_ - 1) / target_bytes_);
    const int64_t rows = (file.record_count + pieces - 1) / pieces;
    const bool loses_order =
        !order_by_.empty() &&
        session_.rows("SELECT current_setting('preserve_insertion_order')")[0][0] == false;
    const std::string order = loses_order ? " ORDER BY f.file_row_number ASC" : "";
    std::vector<DataFile> files;
    for (int64_t first = 0; first < file.record_count; first += rows) {
      files.append_range(
          copy_whole(std::format("{} WHERE f.file_row_number BETWEEN {} AND {}{}",
                                 read_back({&file, 1}), first, first + rows - 1, order),
                     file.partition));
    }
    storage_.remove(file.path);
    return files;
  }

  DuckDbSession& session_;
  Storage& storage_;
  const WriteTarget& target_;
  std::string folder_;
  int64_t target_bytes_;
  std::string order_by_;
  std::string encoding_;  // Options of COPY.
  int next_file_ = 0;
};

}  // namespace

void check_writable(const WriteTarget& target) {
  if (target.table.properties.contains("encryption.key-id"))
    throw Error("encrypted tables are not supported");
  for_each_field(target.schema.fields, [](const Field& field) {
    const Kind kind = field.type.kind;
    if (holds_kind(field.type.fields, Kind::Variant))
      throw Error(
          std::format("column {} has a variant within it, and writing that is not supported",
                      field.name),
          "make the variant a column of its own, or the whole column a variant");
    if (kind != Kind::Fixed && kind != Kind::Unknown &&
        duck::find_unreadable(field.type) == nullptr)
      return;
    throw Error(std::format("column {} is {}, and writing that type is not supported", field.name,
                            field.type.text()));
  });
  const auto check = [&](int source_id, const Transform& transform) {
    const auto path = path_to(target.schema.fields, source_id);
    if (transform.op == Transform::Op::Void ||
        (!path.empty() && transform.accepts(path.back()->type)))
      return;
    throw Error(
        std::format("the table is partitioned or sorted by {} of field {}, which is not supported",
                    transform.text(), source_id));
  };
  for (const PartitionField& field : target.spec.fields) check(field.source_id, field.transform);
  for (const SortField& field : target.order.fields) check(field.source_id, field.transform);
}

void check_storable(const Fields& columns) {
  std::set<std::string> names;
  for (const Field& column : columns) {
    if (!names.insert(lower(column.name)).second) {
      throw Error(std::format("two columns are called {}", column.name),
                  "give one of them another name");
    }
    try {
      // Throws for a type that is nested too deeply to be read back.
      if (column.type.nested()) std::ignore = schema_from_json(to_json(Schema{.fields = {column}}));
    } catch (const Error& error) {
      throw Error(error.what(), "flatten it, or store it as JSON text").at("column " + column.name);
    }
    for_each_field({column}, [&](const Field& part) {
      if (part.type.kind != Kind::Other) return;
      throw Error(std::format("column {} holds the type {}, which Iceberg cannot store",
                              column.name, part.type.text()),
                  "cast it to another type, such as VARCHAR or a number");
    });
  }
  check_dotted_names(columns);
}

std::vector<DataFile> write_data_files(DuckDbSession& session, const Relation& source,
                                       const WriteTarget& target) {
  check_writable(target);
  std::vector<DataFile> files;
  duck::write_keeping_signs(
      source.from, target.schema.fields, [&](const std::string& from, const std::string& options) {
        files = Writer(session, target, options).write({from, source.columns});
      });
  return files;
}

}  // namespace reble
