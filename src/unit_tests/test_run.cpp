#include "unit_tests/test_run.h"

#include <format>
#include <ranges>

#include "base/clock.h"
#include "base/spelling.h"
#include "base/threads.h"
#include "build/memory/columns.h"
#include "build/warehouse_answers.h"
#include "engine/duckdb/sql_text.h"
#include "engine/query_result.h"
#include "query/asof_guards.h"
#include "query/fixed_clock.h"
#include "query/print.h"
#include "unit_tests/test_values.h"

namespace reble {
namespace {

std::string outline_of(const std::vector<GivenTable>& tables) {
  Strings parts;
  for (const GivenTable& table : tables) {
    parts.emplace_back();
    for (const Field& column : table.columns.fields)
      parts.push_back(
          std::format("{} {}", sql::name(column.name), std::to_underlying(column.type.kind)));
  }
  return join(parts);
}

// They count only where nothing else tells the type.
void suggest_types(const Fields& types, KnownColumns& columns) {
  for (const Field& stated : types) {
    const auto known = std::ranges::find_if(
        columns.fields, [&](const Field& column) { return same_name(column.name, stated.name); });
    if (known == columns.fields.end()) {
      if (columns.may_have_more) columns.fields.push_back(stated);
    } else if (known->type.kind == Kind::Unknown) {
      known->type = stated.type;
    }
  }
}

// Rows count upwards where the model gives them, and downwards where they are expected.
void note_surplus(const std::map<Json, int64_t>& surplus, UnitTestResult& result) {
  for (const auto& [row, count] : surplus) {
    std::vector<Json>& side = count > 0 ? result.unexpected : result.missing;
    side.insert(side.end(), std::abs(count), row);
  }
}

void compare_rendered(const BuildSite& site, const BranchView& view, const UnitTest& test,
                      UnitTestResult& result) {
  WarehouseAnswers answers(site, view);
  answers.allows_untested = true;
  const std::string sql = test.render(answers.asker());
  DuckDbSession session(site.engine, site.warehouse.storage);
  const Relation sides = answers.stage(session, sql, test.place + ": its compiled SQL");
  std::map<Json, int64_t> surplus;
  for (const Json& values : fetch_rows(session, sides, std::nullopt)) {
    Json row = Json::object();
    for (size_t at = 0; at + 1 < values.size(); ++at) row[sides.columns[at].name] = values[at];
    surplus[row] += values.back() == "actual" ? 1 : -1;
  }
  note_surplus(surplus, result);
}

class TestRun {
 public:
  TestRun(const BuildSite& site, const TestPlan& plan)
      : plan_(plan), session_(site.engine, site.warehouse.storage) {
    if (plan.interval) set_interval(session_, plan.interval->unit, plan.interval->range);
  }

  GivenTable output() {
    const Relation result = stage_model();
    return {.columns = {result.columns}, .rows = fetch(result, result.columns, plan_.model.name)};
  }

  void compare(UnitTestResult& result) {
    const Fixture fixture = rows_of(plan_.expected, nullptr);
    const Relation output = stage_model();
    GivenTable expected{.columns = {output.columns}};
    fill_from(fixture, plan_.model.name, expected);
    Fields compared = output.columns;
    std::erase_if(compared, [&](const Field& column) {
      return !expected.rows.empty() && std::ranges::none_of(expected.rows, [&](const Json& row) {
        return row.contains(column.name);
      });
    });
    std::map<Json, int64_t> surplus;
    for (const Json& row : fetch(output, compared, plan_.model.name)) ++surplus[row];
    for (const Json& written : expected.rows) {
      Json row = Json::object();
      for (const Field& column : compared) row[column.name] = member(written, column.name);
      --surplus[row];
    }
    note_surplus(surplus, result);
  }

 private:
  // Bound as written first, which gives the columns' names and any error's line.
  Relation stage(const ReadQuery& read, SyntaxTree tree, const std::set<std::string>& columns) {
    Relation relation = session_.stage(read.query);
    if (read.facts.clock == ClockUse::None) return relation;
    if (read.query.columns_vary)
      throw Error(std::format("{}: the clock cannot be fixed in a PIVOT that takes its columns "
                              "from the rows",
                              read.query.origin),
                  "list the PIVOT's values with IN");
    if (!tree.root) tree = parse_query(session_.engine(), read.query.sql, read.query.origin);
    relation.from =
        session_
            .stage(
                {to_sql(with_asof_guards(with_fixed_clock(*tree.root, plan_.test.clock, columns))),
                 read.query.origin + " (with the clock fixed)"})
            .from;
    return relation;
  }

  // Objects of normal values.
  std::vector<Json> fetch(const Relation& source, const Fields& columns, const std::string& owner) {
    Strings items;
    Relation chosen{.columns = columns};
    for (const Field& column : columns)
      items.push_back(
          std::format("c{}", find_named(source.columns, column.name) - source.columns.data()));
    if (columns.empty()) {
      items.emplace_back("0");
      chosen.columns.push_back({.name = "row", .type = {Kind::Int}});
    }
    chosen.from = std::format("(SELECT {} FROM {}) AS q({})", join(items), source.from,
                              sql::numbered("c", items.size()));
    std::vector<Json> rows;
    for (const Json& values : fetch_rows(session_, chosen, kMaxFixtureRows + 1)) {
      Json& row = rows.emplace_back(Json::object());
      for (const auto& [position, column] : std::views::enumerate(columns)) {
        const Json value = with_variants_as_text(column.type, values[position]);
        row[column.name] = normal_value(column.type, value).value_or(value);
      }
    }
    if (rows.size() > kMaxFixtureRows)
      throw Error(std::format("{}: {} gives more than {} rows", plan_.test.place, owner,
                              with_commas(kMaxFixtureRows)),
                  "make the test smaller");
    return rows;
  }

  // A query's rows become written ones, so that they too must fit exactly.
  Fixture rows_of(const PlannedFixture& planned, KnownColumns* columns) {
    if (!planned.query) return planned.fixture != nullptr ? *planned.fixture : Fixture();
    Fixture fixture{.place = planned.fixture->place};
    const Relation relation = stage(*planned.query, {}, {});
    Fields typed;
    for (const Json& values : fetch(relation, relation.columns, "the SQL of a fixture")) {
      WrittenValues& row = fixture.rows.emplace_back();
      for (const Field& column : relation.columns) {
        row.push_back({column.name, {values.at(column.name), fixture.place}});
        // DuckDB calls a bare NULL an integer.
        if (!values.at(column.name).is_null() && find_named(typed, column.name) == nullptr)
          typed.push_back(column);
      }
    }
    for (const Field& column : relation.columns) {
      fixture.header.push_back({column.name, {column.name, fixture.place}});
      if (column.type.kind != Kind::Int) typed.push_back(column);
    }
    if (columns != nullptr) suggest_types(typed, *columns);
    return fixture;
  }

  // Finding them takes a binding for each, so tests that give the same columns share the answer.
  void bind_with_needed_columns(std::vector<GivenTable>& tables) {
    const TestedQuery& query = plan_.query;
    const std::string before = outline_of(tables);
    std::unique_lock lock(query.mutex);
    if (const auto known = query.needed.find(before); known != query.needed.end()) {
      for (const auto& [table, columns] : std::views::zip(tables, known->second))
        suggest_types(columns, table.columns);
    }
    lock.unlock();
    for (const GivenTable& table : tables) bind_given(session_, table);
    add_needed_columns(session_, query.read.query.sql, query.words, tables);
    lock.lock();
    query.needed[before].assign_range(tables | std::views::transform([](const GivenTable& table) {
                                        return table.columns.fields;
                                      }));
  }

  // Where a table's columns are not known, a slip shows as a name that the query does not have, in
  // a row without a like one that it has.
  void refuse_slips(const Fixture& fixture, const PlannedInput& input,
                    const std::set<std::string>& columns) const {
    const std::set<std::string>& words = plan_.query.words;
    for (const WrittenValues& row : fixture.rows) {
      for (const auto& [name, written] : row) {
        if (words.contains(lower(name)) || find_named(input.table.columns.fields, name) != nullptr)
          continue;
        for (const std::string& meant : columns) {
          const auto is_meant = [&](const auto& other) { return same_name(other.first, meant); };
          if (words.contains(meant) && is_near_miss(lower(name), meant) &&
              std::ranges::none_of(row, is_meant))
            throw unknown_name(written.place,
                               std::format("{} reads no column {}", plan_.model.name, name), name,
                               {meant});
        }
      }
    }
  }

  Relation stage_model() {
    std::vector<GivenTable> tables;
    std::vector<Fixture> fixtures;
    Strings guessed;
    for (const PlannedInput& input : plan_.inputs) {
      GivenTable& table = tables.emplace_back(input.table);
      suggest_types(input.stated_types, table.columns);
      Fixture& fixture = fixtures.emplace_back(rows_of(input.rows, &table.columns));
      if (input.rows.fixture != nullptr)
        fill_from({.header = input.rows.fixture->types}, input.name, table);
      fill_from(fixture, input.name, table);
      if (!input.table.columns.is_complete()) guessed.push_back(input.name);
    }
    bind_with_needed_columns(tables);
    std::set<std::string> columns;
    for (const GivenTable& table : tables) {
      for (const Field& column : table.columns.fields) columns.insert(lower(column.name));
    }
    for (const auto& [fixture, input] : std::views::zip(fixtures, plan_.inputs))
      refuse_slips(fixture, input, columns);
    try {
      return stage(plan_.query.read, plan_.query.tree, columns);
    } catch (const Error& error) {
      if (guessed.empty() || !error.hint().empty()) throw;
      throw Error(error.code(), error.what(),
                  std::format("the catalog does not tell the types of {}; if one is at fault, give "
                              "that column a value, or add types: {{COLUMN: TYPE}} to the input",
                              join(guessed)));
    }
  }

  const TestPlan& plan_;
  DuckDbSession session_;
};

void noting_error(UnitTestResult& result, const std::function<void()>& work) {
  const Stopwatch stopwatch;
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    result.error = error;
  }
  result.duration_ms += stopwatch.elapsed_ms();
}

}  // namespace

std::string UnitTestResult::problem() const {
  if (error) {
    std::string message = error->what();
    if (error->hint().empty()) return message;
    return message + (message.contains('\n') ? "\n" : "; ") + error->hint();
  }
  Strings parts;
  if (!missing.empty()) parts.push_back(counted(std::ssize(missing), "missing row"));
  if (!unexpected.empty()) parts.push_back(counted(std::ssize(unexpected), "unexpected row"));
  return join(parts, " and ");
}

UnitTestResults run_unit_tests(const BuildSite& site, const BranchView& view,
                               const std::vector<UnitTest>& tests) {
  TestPlanner planner(site, view);
  UnitTestResults results;
  std::vector<std::optional<TestPlan>> plans(tests.size());
  for (const auto& [position, test] : std::views::enumerate(tests)) {
    const Model* model = tested_model(site.project(), test.model);
    UnitTestResult& result = results.emplace_back(test.name, model ? model->name : test.model,
                                                  test.description, test.file, test.place);
    result.is_skipped = !test.is_enabled;
    if (test.is_enabled && !test.render)
      noting_error(result, [&] { plans[position].emplace(planner.plan(test)); });
  }
  parallel_for(tests.size(), [&](size_t position) {
    UnitTestResult& result = results[position];
    if (plans[position]) {
      noting_error(result, [&] { TestRun(site, *plans[position]).compare(result); });
    } else if (tests[position].render) {
      noting_error(result, [&] { compare_rendered(site, view, tests[position], result); });
    }
  });
  return results;
}

GivenTable output_of(const BuildSite& site, const TestPlan& plan) {
  return TestRun(site, plan).output();
}

}  // namespace reble
