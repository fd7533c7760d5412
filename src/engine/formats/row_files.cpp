#include "engine/formats/row_files.h"

#include <atomic>
#include <format>

#include "base/ids.h"
#include "base/own_library.h"
#include "engine/duckdb/handles.h"
#include "engine/formats/avro_file.h"
#include "orc_reader/orc_reader.h"

namespace reble::formats {
namespace {

using duck::LogicalType;

constexpr const char* kFunction = "__reble_row_files";
constexpr const char* kRestoreHint = "restore the file, or roll the table back";

template <typename Work>
auto naming_file(const StoredRows& file, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw_if_interrupted();
    const auto* ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && ours->code() != Exit::Failure) throw;
    throw Error(std::format("cannot read {}: {}", file.location, error.what()), kRestoreHint);
  }
}

std::unique_ptr<RowFile> open_file(const StoredRows& file) {
  FileBytes bytes{file.size, [&file](int64_t offset, int64_t length) {
                    std::string read = file.storage.read_range(file.location, offset, length);
                    if (std::ssize(read) != length) throw Error("it is cut short");
                    return read;
                  }};
  if (!file.is_orc) return open_avro(std::move(bytes));
  static const auto open_orc = reinterpret_cast<decltype(&reble_open_orc)>(
      function_beside_library("libreble_orc.so", "reble_open_orc"));
  std::unique_ptr<RowFile> opened;
  open_orc(bytes, opened);
  return opened;
}

LogicalType logical_type(const Type& type) {
  static const std::map<Kind, duckdb_type> leaves{
      {Kind::Boolean, DUCKDB_TYPE_BOOLEAN},     {Kind::Long, DUCKDB_TYPE_BIGINT},
      {Kind::Float, DUCKDB_TYPE_FLOAT},         {Kind::Double, DUCKDB_TYPE_DOUBLE},
      {Kind::Date, DUCKDB_TYPE_DATE},           {Kind::Time, DUCKDB_TYPE_TIME},
      {Kind::Timestamp, DUCKDB_TYPE_TIMESTAMP}, {Kind::TimestampNs, DUCKDB_TYPE_TIMESTAMP_NS},
      {Kind::Binary, DUCKDB_TYPE_BLOB},         {Kind::Other, DUCKDB_TYPE_BLOB}};
  if (leaves.contains(type.kind))
    return LogicalType(duckdb_create_logical_type(leaves.at(type.kind)));
  if (type.kind == Kind::Decimal) {
    if (type.scale < 0 || type.scale > type.size) throw Error("a decimal has an invalid scale");
    return LogicalType(duckdb_create_decimal_type(type.size, type.scale));
  }
  // DuckDB would leave the column out, and the next would be written to a vector of another type.
  if (type.fields.empty()) throw Error("a data file has a struct without fields");
  std::vector<LogicalType> owned;
  std::vector<duckdb_logical_type> parts;
  std::vector<const char*> names;
  for (const Field& field : type.fields) {
    parts.push_back(owned.emplace_back(logical_type(field.type)).get());
    names.push_back(field.name.c_str());
  }
  if (type.kind == Kind::List) return LogicalType(duckdb_create_list_type(parts.at(0)));
  if (type.kind == Kind::Map) return LogicalType(duckdb_create_map_type(parts.at(0), parts.at(1)));
  return LogicalType(duckdb_create_struct_type(parts.data(), names.data(), parts.size()));
}

// What the threads of one reading share.
struct Reading {
  std::shared_ptr<const RowFiles> files;
  std::vector<idx_t> wanted;
  std::atomic<size_t> next_file = 0;
};

// Each thread reads whole files.
class Cursor {
 public:
  void fill(Reading& reading, duckdb_data_chunk chunk) {
    const size_t width = reading.files->front()->columns.size();
    std::vector<duckdb_vector> vectors(width + 2);
    for (size_t at = 0; at < reading.wanted.size(); ++at) {
      if (reading.wanted[at] < vectors.size())
        vectors[reading.wanted[at]] = duckdb_data_chunk_get_vector(chunk, at);
    }
    size_t rows = 0;
    while (rows == 0 && (open_ || (index_ = reading.next_file++) < reading.files->size())) {
      const StoredRows& file = *(*reading.files)[index_];
      rows = naming_file(file, [&] { return read(file, std::span(vectors).first(width)); });
    }
    for (size_t row = 0; row < rows; ++row, ++position_) {
      if (vectors[width] != nullptr) put(vectors[width], row, uint64_t{index_});
      if (vectors[width + 1] != nullptr) put(vectors[width + 1], row, position_);
    }
    duckdb_data_chunk_set_size(chunk, rows);
  }

 private:
  size_t read(const StoredRows& file, std::span<const duckdb_vector> vectors) {
    if (!open_) {
      open_ = open_file(file);
      position_ = 0;
      if (open_->columns() != file.columns) throw Error("it has changed");
    }
    const size_t rows = open_->read(vectors, duckdb_vector_size());
    if (rows > 0) return rows;
    if (file.rows >= 0 && position_ != file.rows)
      throw Error(
          std::format("it has {}, and its manifest says {}", counted(position_, "row"), file.rows));
    open_.reset();
    return 0;
  }

  std::unique_ptr<RowFile> open_;
  size_t index_ = 0;
  int64_t position_ = 0;
};

template <typename T>
void destroy(void* object) {
  delete static_cast<T*>(object);
}

void bind_files(duckdb_bind_info info) {
  try {
    const duck::Owned<duckdb_value, duckdb_destroy_value> number(
        duckdb_bind_get_parameter(info, 0));
    auto files = static_cast<RowFileTable*>(duckdb_bind_get_extra_info(info))
                     ->find(duckdb_get_int64(number.get()));
    if (!files) throw Error("this function is for reble's own use");
    for (const auto& [at, column] : std::views::enumerate(files->front()->columns))
      duckdb_bind_add_result_column(info, std::format("c{}", at).c_str(),
                                    logical_type(column.type).get());
    duckdb_bind_add_result_column(
        info, "file_index", LogicalType(duckdb_create_logical_type(DUCKDB_TYPE_UBIGINT)).get());
    duckdb_bind_add_result_column(info, "file_row_number",
                                  logical_type({.kind = Kind::Long}).get());
    int64_t rows = 0;
    for (const auto& file : *files) rows += std::max<int64_t>(file->rows, 1);
    duckdb_bind_set_cardinality(info, rows, false);
    duckdb_bind_set_bind_data(info, new Reading{std::move(files)}, destroy<Reading>);
  } catch (const std::exception& error) {
    duckdb_bind_set_error(info, error.what());
  }
}

void start_reading(duckdb_init_info info) {
  auto* reading = new Reading{static_cast<Reading*>(duckdb_init_get_bind_data(info))->files};
  duckdb_init_set_init_data(info, reading, destroy<Reading>);
  for (idx_t at = 0; at < duckdb_init_get_column_count(info); ++at)
    reading->wanted.push_back(duckdb_init_get_column_index(info, at));
  duckdb_init_set_max_threads(info, reading->files->size());
}

void start_thread(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new Cursor(), destroy<Cursor>);
}

void read_rows(duckdb_function_info info, duckdb_data_chunk chunk) {
  try {
    static_cast<Cursor*>(duckdb_function_get_local_init_data(info))
        ->fill(*static_cast<Reading*>(duckdb_function_get_init_data(info)), chunk);
  } catch (const std::exception& error) {
    duckdb_function_set_error(info, error.what());
  }
}

}  // namespace

StoredRows::StoredRows(Storage& given_storage, const DataFile& file)
    : storage(given_storage),
      location(file.path),
      is_orc(same_name(file.format, "orc")),
      size(file.size_bytes),
      // Some sound tables understate the rows of an equality delete file.
      rows(file.content == Content::EqualityDeletes ? -1 : file.record_count),
      columns(naming_file(*this, [&] { return Fields(open_file(*this)->columns()); })) {}

void RowFileTable::install(duckdb_connection connection) {
  const duck::Owned<duckdb_table_function, duckdb_destroy_table_function> function(
      duckdb_create_table_function());
  duckdb_table_function_set_name(function.get(), kFunction);
  duckdb_table_function_add_parameter(function.get(), logical_type({.kind = Kind::Long}).get());
  duckdb_table_function_set_extra_info(function.get(), this, nullptr);
  duckdb_table_function_supports_projection_pushdown(function.get(), true);
  duckdb_table_function_set_bind(function.get(), bind_files);
  duckdb_table_function_set_init(function.get(), start_reading);
  duckdb_table_function_set_local_init(function.get(), start_thread);
  duckdb_table_function_set_function(function.get(), read_rows);
  if (duckdb_register_table_function(connection, function.get()) != DuckDBSuccess)
    throw Error(std::format("DuckDB refused the function {}", kFunction));
}

std::string RowFileTable::call_sql(const std::shared_ptr<const RowFiles>& files) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(groups_, [](const auto& entry) { return entry.second.expired(); });
  // Random, so that a user's SQL cannot read the files of another query.
  const int64_t number = random_positive_id();
  groups_[number] = files;
  return std::format("{}({})", kFunction, number);
}

std::shared_ptr<const RowFiles> RowFileTable::find(int64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto found = groups_.find(number);
  return found == groups_.end() ? nullptr : found->second.lock();
}

}  // namespace reble::formats
