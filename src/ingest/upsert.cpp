#include "ingest/upsert.h"

#include <format>

#include "engine/duckdb/sql_text.h"

namespace reble {

Strings upsert_key(const Schema& schema, const Strings& given) {
  Strings key = given;
  for (const int id : given.empty() ? schema.identifier_ids : std::vector<int>())
    key.push_back(dotted_name(path_to(schema.fields, id)));
  if (key.empty())
    throw Error(Exit::Usage, "--mode upsert needs a key, and the table has no identifier fields",
                "name the columns that tell rows apart, as in --key id");
  for (std::string& name : key) {
    const Field* column = find_named(schema.fields, name);
    if (column == nullptr)
      throw Error(
          Exit::Usage, std::format("the key {} is not a column of the table", name),
          "give --key some of " + join(schema.fields | std::views::transform(&Field::name)));
    name = column->name;
  }
  return key;
}

Upsert write_upsert(DuckDbSession& session, const TableState& table, const WriteTarget& target,
                    const Relation& rows, const Strings& key,
                    const std::set<std::string>& lacking) {
  const Fields& columns = target.schema.fields;
  const std::string all = sql::numbered("c", columns.size());
  session.keep("__reble_given", std::format("SELECT {} FROM {}", all, rows.from), columns.size());
  session.compare_exactly();
  const Relation given{std::format("__reble_given AS q({})", all), columns};
  std::vector<size_t> positions;
  for (const std::string& name : key) {
    positions.push_back(find_named(columns, name) - columns.data());
    if (lacking.contains(name) ||
        !session
             .rows(std::format("SELECT 1 FROM {} WHERE c{} IS NULL LIMIT 1", given.from,
                               positions.back()))
             .empty())
      throw Error(std::format("a row of the files has no value for the key {}", name),
                  "nothing was loaded; give each row its key");
  }
  try {
    refuse_repeats(session, given.from, columns, positions);
  } catch (const RepeatedKey& error) {
    throw Error(error.what(), "nothing was loaded; leave one row for each key in the files");
  }

  RowPatch patch(session, table, target, key);
  Upsert upsert{.rows = patch.clear_groups(given, positions), .replaced = patch.count_taken()};
  for (const std::string& name : lacking) {
    if (patch.count_taken(find_named(columns, name) - columns.data()) > 0)
      throw Error(
          std::format("a file has no column {}, and the rows to replace have values in it", name),
          "nothing was loaded; an upsert replaces whole rows, so add the column to the file");
  }
  patch.add(given);
  patch.allow_repeats_in_taken();
  upsert.patch = patch.write();
  return upsert;
}

}  // namespace reble
