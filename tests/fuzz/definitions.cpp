#include "fuzz.h"
#include "fuzz_engine.h"
#include "project/recorded_model.h"
#include "project/sql_files/definition_files.h"
#include "query/expand.h"

// A file of macros, and the definitions that a build has recorded.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  const std::string_view text = fuzz::as_text(data, size);
  fuzz::allowing_refusal(
      [&] { check_macros(fuzz::engine(), gathered(macros_in(text, "macros/m.sql"))); });
  readable_sql(text);
  fuzz::allowing_refusal(
      [&] { check_macros(fuzz::engine(), read_recorded(text, {}).definitions); });
  return 0;
}
