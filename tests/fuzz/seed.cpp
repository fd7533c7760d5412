#include "project/seed.h"

#include "fuzz.h"
#include "fuzz_engine.h"
#include "ingest/source_file.h"
#include "storage/local_storage.h"

// Finds a seed's header and separator, and splits its rows.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  fuzz::allowing_refusal([&] {
    const std::string source = seed_source("s", fuzz::as_text(data, size));
    LocalStorage storage;
    DuckDbSession session(fuzz::engine(), storage);
    const Fields no_columns;
    Report report;
    SourceReader reader(session, no_columns, {}, report);
    reader.open_text(source.substr(source.find('\n') + 1), size % 2 == 0 ? "s.csv" : "s.tsv");
  });
  return 0;
}
