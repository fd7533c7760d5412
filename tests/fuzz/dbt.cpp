#include "dbt/entry_reader.h"
#include "dbt/selection.h"
#include "dbt/source_lines.h"
#include "fuzz.h"
#include "fuzz_engine.h"

namespace {

using namespace reble;

constexpr const char* kNodes = R"([
  {"id": "source.shop.raw.orders", "name": "orders", "fqn": ["shop", "raw", "orders"],
   "file": "models/sources.yml", "tags": [], "parents": [], "config": {}},
  {"id": "model.shop.orders.v2", "name": "orders", "fqn": ["shop", "marts", "orders", "v2"],
   "file": "models/marts/orders.sql", "tags": ["daily"], "parents": ["source.shop.raw.orders"],
   "config": {"materialized": "table"}},
  {"id": "exposure.shop.board", "name": "board", "fqn": ["shop", "board"],
   "file": "models/uses.yml", "tags": [], "parents": ["model.shop.orders.v2"], "config": {}}])";

}  // namespace

// A selector, the entry that a build has recorded, and a template beside its compiled text.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Json nodes = parse_json(kNodes);
  static const DbtGraph graph(nodes, {{"model.shop.orders.v2", "orders_v2"}}, ".");
  const std::string text(fuzz::as_text(data, size));
  Strings idle;
  fuzz::allowing_refusal([&] { std::ignore = graph.select({text}, idle); });
  const Environment environment{{"REGION", "north"}};
  DbtEntryReader reader(fuzz::engine(), environment, fuzz::scratch_folder() / "no-cache");
  fuzz::allowing_refusal([&] { reader.read_record(text); });
  line_in_template(text.substr(0, size / 2), text.substr(size / 2), static_cast<int>(size % 5) + 1,
                   false);
  return 0;
}
