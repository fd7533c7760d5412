#include "project/sql_files/header.h"

#include "fuzz.h"
#include "project/sql_files/sql_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  std::string sql;
  fuzz::allowing_refusal([&] { sql = sql_text(fuzz::as_text(data, size), "m.sql"); });
  fuzz::allowing_refusal([&] { std::ignore = parse_header(sql, "m.sql").shape(); });
  fuzz::allowing_refusal([&] { refuse_header_slips(sql, "m.sql"); });
  return 0;
}
