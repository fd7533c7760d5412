#include "base/unicode.h"
#include "engine/duckdb/tokens.h"
#include "fuzz.h"
#include "iceberg/layout_terms.h"
#include "iceberg/value.h"

// The small parsers: text encodings, layouts, SQL tokens, type names and single values.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  const std::string_view text = fuzz::as_text(data, size);
  fuzz::allowing_refusal([&] { decode_text(text); });
  fuzz::allowing_refusal([&] { parse_layout_terms(text, true); });
  const auto tokens = duck::tokenise(text);
  duck::line_comments(text);
  duck::statement_starts(tokens);
  duck::with_pivots_as_aggregates(text, tokens);
  std::ignore = parse_primitive(text).text();
  std::ignore = Transform::parse(text).text();
  for (const char* name : {"boolean", "int", "long", "decimal(38, 10)", "date", "time", "timestamp",
                           "timestamptz", "timestamp_ns", "uuid", "binary"}) {
    const Type type = parse_primitive(name);
    to_text(type, from_bytes(type, text));
    if (const Value value = from_text(type, text); !is_null(value))
      fuzz::require(from_bytes(type, to_bytes(type, value)) == value);
  }
  return 0;
}
