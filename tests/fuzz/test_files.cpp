#include "base/unicode.h"
#include "fuzz.h"
#include "unit_tests/csv_fixture.h"

// A YAML file of unit tests, and a CSV fixture.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  const std::string bytes(fuzz::as_text(data, size));
  // What is wrong with a file becomes a test that fails, so this never throws.
  tests_in({"/nowhere", "/nowhere/tests"}, "/nowhere/tests/t.yml", bytes);
  fuzz::allowing_refusal([&] {
    Fixture fixture;
    read_csv_fixture(decode_text(bytes), "f.csv", 1, fixture);
    for (const WrittenValues& row : fixture.rows)
      fuzz::require(row.size() == fixture.header.size());
  });
  return 0;
}
