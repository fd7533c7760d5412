#include "iceberg/manifest.h"

#include "fuzz.h"
#include "iceberg/delete_index.h"
#include "iceberg/filter.h"

namespace {

using namespace reble;

// Spec N is partitioned by column N, so that every type of partition value is met.
TableMetadata make_table() {
  TableMetadata table{.schemas = {{}}, .specs = {{}}};
  for (const char* type : {"int", "string", "decimal(38, 2)", "timestamptz", "double", "uuid"}) {
    const int id = static_cast<int>(table.specs.size());
    table.schemas[0].fields.push_back({.id = id, .name = type, .type = parse_primitive(type)});
    table.specs.push_back({.id = id, .fields = {{.source_id = id, .id = kFirstPartitionFieldId}}});
  }
  return table;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const TableMetadata table = make_table();
  const int spec = static_cast<int>(size % table.specs.size());
  const Filter filter{.op = Filter::Op::Greater,
                      .column = table.schemas[0].fields[std::max(spec - 1, 0)].name,
                      .literal = "1"};
  for (const bool deletes : {false, true}) {
    fuzz::allowing_refusal([&] {
      const auto entries =
          parse_manifest(fuzz::as_text(data, size),
                         {.spec_id = spec, .holds_deletes = deletes, .first_row_id = 0}, table);
      const Pruner pruner(filter, table.schemas[0], table);
      const DeleteIndex index(entries, table);
      for (const ManifestEntry& entry :
           std::span(entries).first(std::min<size_t>(entries.size(), 20))) {
        std::ignore = pruner.may_match(entry.file);
        std::ignore = index.applying_to(entry.file, 0);
      }
    });
  }
  return 0;
}
