#include "engine/duckdb/file_series.h"

#include <deque>
#include <format>
#include <mutex>
#pragma GCC visibility push(default)
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/copy_function_catalog_entry.hpp>
#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/main/capi/capi_internal.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#pragma GCC visibility pop

#include "base/json.h"

namespace reble::duck {
namespace {

using duckdb::ClientContext;
using duckdb::CopyFunction;
using duckdb::CopyFunctionFileStatistics;
using duckdb::FunctionData;
using duckdb::GlobalFunctionData;

const CopyFunction& parquet_in(duckdb::DatabaseInstance& database) {
  auto& catalog = duckdb::Catalog::GetSystemCatalog(database);
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  return catalog.GetSchema(transaction, duckdb::Identifier::DefaultSchema())
      .GetEntry(transaction, duckdb::CatalogType::COPY_FUNCTION_ENTRY, "parquet")
      ->Cast<duckdb::CopyFunctionCatalogEntry>()
      .function;
}

struct SeriesOptions : duckdb::TableFunctionData {
  SeriesOptions(ClientContext& context, const duckdb::CopyInfo& info,
                const duckdb::vector<duckdb::Identifier>& names,
                const duckdb::vector<duckdb::LogicalType>& types)
      : parquet(parquet_in(*context.db)),
        full_bytes(info.options.at(kFullFileBytes).at(0).GetValue<uint64_t>()) {
    const auto others = info.Copy();
    others->options.erase(kFullFileBytes);
    duckdb::CopyFunctionBindInput input(*others, parquet.function_info);
    bound = parquet.copy_to_bind(context, input, names, types);
  }

  const CopyFunction& parquet;
  uint64_t full_bytes;
  duckdb::unique_ptr<FunctionData> bound;
};

// DuckDB encodes row groups on all threads, and then hands them over one by one, in order.
class Series : public GlobalFunctionData {
 public:
  Series(ClientContext& context, const SeriesOptions& options, const std::string& path)
      : parquet_(options.parquet),
        bound_(*options.bound),
        full_bytes_(options.full_bytes),
        stem_(path.substr(0, path.rfind('.'))),
        first_(parquet_.copy_to_initialize_global(context, bound_, path)) {}

  void report_to(ClientContext& context, CopyFunctionFileStatistics& statistics) {
    report_ = &statistics;
    parquet_.copy_to_get_written_statistics(context, bound_, *first_, statistics);
  }

  // As in DuckDB's own rotation, the first file's writer encodes for all, and so is closed last.
  auto encode(ClientContext& context, duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) {
    return parquet_.prepare_batch(context, bound_, *first_, std::move(rows));
  }

  void append(ClientContext& context, duckdb::PreparedBatchData& row_group) {
    const std::scoped_lock lock(mutex_);
    if (is_full_) start_next(context);
    GlobalFunctionData& file = latest_ ? *latest_ : *first_;
    const uint64_t before = parquet_.file_size_bytes(file);
    parquet_.flush_batch(context, bound_, file, row_group);
    const uint64_t after = parquet_.file_size_bytes(file);
    // Another such row group would take it further from the full size than it is now.
    is_full_ = after + ((after - before) / 2) > full_bytes_;
  }

  void close(ClientContext& context) {
    const std::scoped_lock lock(mutex_);
    if (latest_) parquet_.copy_to_finalize(context, bound_, *latest_);
    parquet_.copy_to_finalize(context, bound_, *first_);
    if (later_.empty()) return;
    Json rows = Json::array();
    for (const LaterFile& file : later_) rows.push_back(file.row());
    report_->extra_info[kLaterFiles] = duckdb::Value(dump_json(rows));
  }

 private:
  struct LaterFile {
    [[nodiscard]] Json row() const {
      Json columns = Json::object();
      for (const auto& [column, facts] : statistics.column_statistics) {
        for (const auto& [name, value] : facts) columns[column][name] = value.ToString();
      }
      return {path, statistics.row_count, statistics.file_size_bytes, nullptr, columns};
    }

    std::string path;
    CopyFunctionFileStatistics statistics;
  };

  void start_next(ClientContext& context) {
    if (latest_) parquet_.copy_to_finalize(context, bound_, *latest_);
    LaterFile& next = later_.emplace_back();
    next.path = std::format("{}_{:05}.parquet", stem_, later_.size());
    latest_ = parquet_.copy_to_initialize_global(context, bound_, next.path);
    parquet_.copy_to_get_written_statistics(context, bound_, *latest_, next.statistics);
  }

  const CopyFunction& parquet_;
  FunctionData& bound_;
  uint64_t full_bytes_;
  std::string stem_;
  std::mutex mutex_;
  duckdb::optional_ptr<CopyFunctionFileStatistics> report_;
  std::deque<LaterFile> later_;  // Their writers point into it.
  duckdb::unique_ptr<GlobalFunctionData> first_;
  duckdb::unique_ptr<GlobalFunctionData> latest_;
  bool is_full_ = false;
};

// Without copy_to_propagate_statistics, which would make a column required in the files where it
// happens to have no NULL. So all the files of one schema have one layout.
CopyFunction series_format(const CopyFunction& parquet) {
  CopyFunction format(kFileSeries);
  format.extension = parquet.extension;
  format.copy_to_select = parquet.copy_to_select;
  format.execution_mode = parquet.execution_mode;
  format.copy_options = [](ClientContext& context, duckdb::CopyOptionsInput& input) {
    parquet_in(*context.db).copy_options(context, input);
    input.options[kFullFileBytes] = duckdb::CopyOption(duckdb::LogicalType::UBIGINT);
  };
  format.copy_to_bind = [](ClientContext& context, duckdb::CopyFunctionBindInput& input,
                           const auto& names,
                           const auto& types) -> duckdb::unique_ptr<FunctionData> {
    return duckdb::make_uniq<SeriesOptions>(context, input.info, names, types);
  };
  format.desired_batch_size = [](ClientContext& context, FunctionData& data) {
    const auto& options = static_cast<SeriesOptions&>(data);
    return options.parquet.desired_batch_size(context, *options.bound);
  };
  format.copy_to_initialize_local = [](duckdb::ExecutionContext&, FunctionData&) {
    return duckdb::make_uniq<duckdb::LocalFunctionData>();
  };
  format.copy_to_initialize_global =
      [](ClientContext& context, FunctionData& data,
         const std::string& path) -> duckdb::unique_ptr<GlobalFunctionData> {
    return duckdb::make_uniq<Series>(context, static_cast<SeriesOptions&>(data), path);
  };
  format.copy_to_get_written_statistics = [](ClientContext& context, FunctionData&,
                                             GlobalFunctionData& series,
                                             CopyFunctionFileStatistics& statistics) {
    static_cast<Series&>(series).report_to(context, statistics);
  };
  format.prepare_batch = [](ClientContext& context, FunctionData&, GlobalFunctionData& series,
                            duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) {
    return static_cast<Series&>(series).encode(context, std::move(rows));
  };
  format.flush_batch = [](ClientContext& context, FunctionData&, GlobalFunctionData& series,
                          duckdb::PreparedBatchData& row_group) {
    static_cast<Series&>(series).append(context, row_group);
  };
  format.copy_to_finalize = [](ClientContext& context, FunctionData&, GlobalFunctionData& series) {
    static_cast<Series&>(series).close(context);
  };
  return format;
}

}  // namespace

void install_file_series(duckdb_database database) {
  duckdb::DatabaseInstance& instance =
      *reinterpret_cast<duckdb::DatabaseWrapper*>(database)->database->instance;
  duckdb::ExtensionLoader(instance, "reble").RegisterFunction(series_format(parquet_in(instance)));
}

}  // namespace reble::duck
