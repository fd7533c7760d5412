#include "fuzz.h"
#include "migrations/ddl/render.h"
#include "migrations/ddl/script.h"

namespace {

using namespace reble;

// Whatever can be rendered must be read back as one statement that renders the same.
void check_round_trip(const Statement& statement) {
  std::string text;
  fuzz::allowing_refusal([&] { text = ddl::render(statement); });
  if (text.empty()) return;
  const Statements again = ddl::parse_script(text, "rendered.sql").upgrade;
  fuzz::require(again.size() == 1 && ddl::render(again[0]) == text);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ddl::Script script;
  fuzz::allowing_refusal([&] { script = ddl::parse_script(fuzz::as_text(data, size), "r.sql"); });
  std::ranges::for_each(script.upgrade, check_round_trip);
  std::ranges::for_each(script.downgrade, check_round_trip);
  return 0;
}
