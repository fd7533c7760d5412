#include "build/memory/named_rows.h"

#include <format>

#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

std::string by_own_names(const Fields& columns) {
  Strings names;
  for (const Field& column : columns)
    names.push_back(std::format("c{} AS {}", names.size(), sql::name(column.name)));
  return join(names);
}

}  // namespace

NamedRows::NamedRows(Stepper& step) : step_(step) {
  DuckDbSession& session = step.session;
  const Relation rows = step.stage_query();
  given_ = rows.columns;
  session.keep("__reble_source", "FROM " + rows.from, given_.size());
  session.create_view({"__reble_new"}, std::format("SELECT {}, rowid AS __row FROM __reble_source",
                                                   by_own_names(given_)));
  if (!step.start) return;
  std::string places = "__reble_retyped";
  if (step.retypes) {
    const Fields& earlier = step.earlier_columns;
    session.bind_table({"__reble_table"}, *step.remembered, {});
    session.keep(
        places,
        step.shaped(
            {std::format("__reble_table AS q({})", sql::numbered("c", earlier.size())), earlier}),
        step.columns().size());
    places = std::format("(SELECT {}, 0 AS file, rowid AS pos FROM {})", step.all(), places);
  } else {
    places = editor_.emplace(step.editor()).rows();
  }
  session.create_view({"__reble_old"},
                      std::format("SELECT {}, file AS __file, pos AS __pos FROM {}",
                                  by_own_names(step.columns()), places));
}

std::string NamedRows::values(const std::function<std::string(const Field&)>& value_of) const {
  Strings items;
  for (const Field& column : step_.columns()) {
    const std::string value = value_of(column);
    items.push_back(std::format("{} AS c{}", sql::cast(value.empty() ? "NULL" : value, column.type),
                                items.size()));
  }
  return join(items);
}

std::string NamedRows::values_of_new(const std::string& alias) const {
  return values([&](const Field& column) {
    return find_named(given_, column.name) != nullptr ? alias + "." + sql::name(column.name) : "";
  });
}

TableWrite NamedRows::write(const std::string& doomed, const std::string& added) {
  if (editor_) return editor_->write(doomed, added, TableEditor::Removal::Mark);
  // No file of the old type can stay.
  step_.start.reset();
  return step_
      .add(std::format("SELECT {} FROM __reble_retyped WHERE rowid NOT IN (SELECT pos FROM ({})) "
                       "UNION ALL ({})",
                       step_.all(), doomed, added))
      .write;
}

int64_t NamedRows::count(const std::string& from) {
  return step_.session.rows("SELECT count(*) FROM " + from)[0][0];
}

}  // namespace reble
