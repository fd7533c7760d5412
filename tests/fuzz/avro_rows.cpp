#include "engine/duckdb/handles.h"
#include "engine/formats/row_files.h"
#include "fuzz.h"
#include "fuzz_engine.h"
#include "storage/local_storage.h"

namespace {

using namespace reble;

struct Reader {
  Reader() {
    fuzz::require(duckdb_open(nullptr, &database) == DuckDBSuccess);
    fuzz::require(duckdb_connect(database, &connection) == DuckDBSuccess);
    duckdb_query(connection, "SET autoinstall_known_extensions = false; SET threads = 1", nullptr);
    table.install(connection);
  }

  duckdb_database database = nullptr;
  duckdb_connection connection = nullptr;
  formats::RowFileTable table;
  LocalStorage storage;
};

}  // namespace

// An Avro data file, with every column read, and then with every column passed over.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Reader reader;
  // The rows of an equality delete file need not be as many as its manifest says.
  DataFile file;
  file.content = Content::EqualityDeletes;
  file.format = "avro";
  file.path = fuzz::scratch_folder() / "rows.avro";
  file.size_bytes = static_cast<int64_t>(size);
  write_file(file.path, fuzz::as_text(data, size));
  fuzz::allowing_refusal([&] {
    const auto files = std::make_shared<const formats::RowFiles>(
        1, std::make_shared<const formats::StoredRows>(reader.storage, file));
    for (const char* items : {"max(hash(COLUMNS(*)))", "max(file_row_number)"}) {
      const std::string sql = std::format("SELECT {} FROM {}", items, reader.table.call_sql(files));
      duckdb_result result{};
      duckdb_query(reader.connection, sql.c_str(), &result);
      const duckdb_error_type error = duckdb_result_error_type(&result);
      duckdb_destroy_result(&result);
      fuzz::require(error != DUCKDB_ERROR_INTERNAL && error != DUCKDB_ERROR_FATAL);
    }
  });
  return 0;
}
