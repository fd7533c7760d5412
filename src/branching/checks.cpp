#include "branching/checks.h"

#include <format>

#include "base/ids.h"
#include "base/printable.h"
#include "base/threads.h"
#include "branching/check_sql.h"
#include "branching/drift.h"
#include "branching/lost_models.h"
#include "branching/measured_checks.h"
#include "branching/test_gate.h"
#include "build/engine_choice.h"
#include "engine/dialect.h"
#include "project/project_query.h"
#include "project/view_inputs.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr size_t kMaxReported = 10;

// A query as the branch sees the warehouse, parsed and not yet bound.
class CheckQuery {
 public:
  // For SQL of our own, which is DuckDB's whatever the project's dialect.
  CheckQuery(const Workspace& workspace, const std::string& sql, const std::string& origin)
      : CheckQuery(workspace, read_duckdb_query(workspace.engine, workspace.sources.definitions(),
                                                {sql, origin})) {}
  CheckQuery(const Workspace& workspace, ReadQuery read) : workspace_(workspace) {
    const TableNames& names = workspace.project().names();
    read = ViewInputs(workspace.engine, workspace.warehouse.catalog, names)
               .written_out(std::move(read));
    facts_ = std::move(read.facts);
    query_ = std::move(read.query);
    inputs_ = resolve_inputs(facts_, names);
  }

  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }

  [[nodiscard]] Json only_row(const BranchView& view) const {
    const auto session = bind(view);
    const Relation row = session->stage(query_);
    return session->rows("SELECT * FROM " + row.from).at(0);
  }

  void count_rows(const BranchView& view, CheckResult& result) const {
    result.tables.insert_range(inputs_ | std::views::transform(&Input::table));
    const auto session = bind(view);
    const Relation rows = session->stage(query_);
    result.failing_rows = session->rows("SELECT count(*) FROM " + rows.from)[0][0];
    if (result.failing_rows != 0) result.samples = sample_rows(*session, rows);
  }

 private:
  [[nodiscard]] std::unique_ptr<EngineSession> bind(const BranchView& view) const {
    const auto tables =
        inputs_ | std::views::transform(&Input::table) | std::ranges::to<std::vector>();
    auto session = open_session(workspace_.engine, engine_to_read(workspace_, view, tables),
                                workspace_.warehouse.storage);
    for (const auto& [spelling, table] : inputs_) {
      const TableState state = view.read(table);
      if (const auto frozen = frozen_input(workspace_, view, table, "it"))
        throw Error(std::format("{}; {}", frozen->what(), frozen->hint()));
      if (!state.table) throw Error(std::format("there is no table {}", table.text()));
      session->bind_table(spelling, state, facts_.filter_for(spelling));
    }
    return session;
  }

  const Workspace& workspace_;
  QueryFacts facts_;
  UserQuery query_;
  std::vector<Input> inputs_;
};

// Returns why the work failed, if a check is to blame and not the surroundings.
std::string problem_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted || error.code() == Exit::Usage) throw;
    return error.what();
  }
}

constexpr size_t kCheckHashDigits = 12;

// `owner` is null for a file. An edit to what a check uses is an edit to the check.
std::string hash_of(const Workspace& workspace, const Model* owner, std::span<const Check> checks) {
  const Definitions& definitions = workspace.sources.definitions();
  std::string text = owner != nullptr ? owner->name : "";
  if (owner != nullptr && owner->kind == ModelKind::Inline) text += owner->version.fingerprint;
  for (const Check& check : checks)
    text +=
        std::format("\n{} {} {}", check.is_warning, check.name, replace_all(check.sql, "\r", "")) +
        (check.render ? "" : digest_of(definitions.mentioned_in(check.sql)));
  return sha256_hex(text).substr(0, kCheckHashDigits);
}

// Which checks are to run.
struct Occasion {
  std::optional<std::set<TableName>> changed;  // Empty: all of them.
  std::set<TableName> read;                    // By the models of those.
  bool edited_too = false;
};

class Checker {
 public:
  Checker(const Workspace& workspace, const BranchView& view, Occasion occasion)
      : workspace_(workspace), view_(view), occasion_(std::move(occasion)) {}

  CheckResults run() {
    for (const Model* model : workspace_.project().models()) check_model(*model);
    for (const Model* model : workspace_.project().inline_models()) check_inline_model(*model);
    CheckResults measured;
    for (const Check& check : workspace_.sources.checks()) {
      if (check.kind == Check::Kind::Query) {
        check_file(check);
      } else if (is_due(check)) {
        measured.emplace_back(check.model, check);
      }
    }
    parallel_for(measured.size(), [&](size_t at) { measure(measured[at]); });
    results_.append_range(measured);
    for (const CheckResult& result : results_) {
      if (!result.passed() && !result.blocks()) workspace_.report.warn(result.summary());
    }
    return std::move(results_);
  }

 private:
  static constexpr const char* kOrigin = "check";

  void check_model(const Model& model) {
    if (model.checks.empty()) return;
    const bool are_all_due =
        is_changed(model.table) || (is_edited(&model, model.checks) && has_been_run(model.table));
    const auto may_be_due = [&](const Check& check) {
      return are_all_due || (occasion_.read.contains(model.table) && has_been_run(model.table)) ||
             may_read_other_tables(check);
    };
    if (std::ranges::none_of(model.checks, may_be_due)) return;
    const TableState state = view_.read(model.table);
    if (rows_version(state) == 0) return;
    run_those_due(model, state.schema().fields,
                  {std::from_range, model.checks | std::views::filter(may_be_due)}, are_all_due);
  }

  // Its rows are worked out for the purpose, so it needs only its inputs.
  void check_inline_model(const Model& model) {
    const auto is_ready = [&](const Model* parent) {
      return rows_version(view_.read(parent->table)) != 0 && has_been_run(parent->table);
    };
    if (model.checks.empty()) return;
    const bool is_read = std::ranges::any_of(model.children, [&](const Model* reader) {
      return occasion_.changed && occasion_.changed->contains(reader->table);
    });
    if (!is_read && !std::ranges::all_of(model.parents, is_ready)) return;
    run_those_due(model, {}, model.checks,
                  is_read || is_changed(model.table) || is_edited(&model, model.checks));
  }

  void run_those_due(const Model& model, const Fields& columns, std::vector<Check> checks,
                     bool are_all_due) {
    std::vector<Check> due;
    for (Check& check : checks) {
      if (const std::string problem = problem_of([&] { translate(check); }); !problem.empty()) {
        results_.push_back({.model = model.name, .check = check, .problem = problem});
      } else if (are_all_due || is_concerned(bad_rows_sql(model, columns, check))) {
        due.push_back(check);
      }
    }
    if (due.empty()) return;
    // If the joint query fails, each check is run alone, to find which is at fault.
    Json counts;
    problem_of([&] {
      counts = CheckQuery(workspace_, screening_sql(model, columns, due), kOrigin).only_row(view_);
    });
    for (const auto& [position, check] : std::views::enumerate(due)) {
      CheckResult& result = results_.emplace_back(model.name, check);
      if (!counts.is_null() && counts.at(position) == 0) continue;
      result.problem = in_one_line(problem_of([&] {
        CheckQuery(workspace_, bad_rows_sql(model, columns, check), kOrigin)
            .count_rows(view_, result);
      }));
    }
  }

  void check_file(const Check& check) {
    CheckResult result{.check = check};
    bool is_due = true;
    result.problem = problem_of([&] {
      const CheckQuery query(
          workspace_,
          read_query(workspace_.engine, workspace_.sources.definitions(), check.sql, check.place));
      for (const Input& input : query.inputs() | std::views::reverse) {
        if (const Model* model = workspace_.project().find(input.table)) result.model = model->name;
      }
      is_due = is_concerned(query) || (is_edited(nullptr, {&check, 1}) &&
                                       std::ranges::all_of(query.inputs(), [&](const Input& input) {
                                         return has_been_run(input.table);
                                       }));
      if (is_due) query.count_rows(view_, result);
    });
    if (is_due) results_.push_back(std::move(result));
  }

  // For one whose tables are known. It waits until all their models have been built.
  bool is_due(const Check& check) {
    const auto is_unbuilt = [&](const TableName& table) {
      return workspace_.project().find(table) != nullptr && rows_version(view_.read(table)) == 0;
    };
    const std::set<TableName> tables{std::from_range, check.reads};
    return std::ranges::none_of(tables, is_unbuilt) &&
           (!occasion_.changed || is_reached(tables) ||
            (is_edited(nullptr, {&check, 1}) &&
             std::ranges::all_of(tables, [&](const auto& table) { return has_been_run(table); })));
  }

  void measure(CheckResult& result) const {
    const std::string problem = problem_of([&] { measure_check(workspace_, view_, result); });
    if (problem.empty()) return;
    result.problem = problem.substr(0, problem.find('\n'));
    result.check.is_warning = false;
  }

  // Without the place in our own SQL, which the user never saw.
  static std::string in_one_line(const std::string& problem) {
    const std::string line = problem.substr(0, problem.find('\n'));
    return line.starts_with(kOrigin) ? line.substr(line.find(": ") + 2) : line;
  }

  [[nodiscard]] bool is_changed(const TableName& table) const {
    return !occasion_.changed || occasion_.changed->contains(table);
  }

  [[nodiscard]] bool is_edited(const Model* owner, std::span<const Check> checks) const {
    return occasion_.edited_too && !std::ranges::contains(view_.catalog().state().known_checks(),
                                                          hash_of(workspace_, owner, checks));
  }

  // A check may need columns that only the checkout's SQL of the table has.
  [[nodiscard]] bool has_been_run(const TableName& table) const {
    const Model* model = workspace_.project().find(table);
    return model == nullptr || !differs_from(*model, view_.read(table), workspace_.git());
  }

  // Whether the table reflects its sources as the view has them.
  bool is_fresh(const TableName& table) {
    const Model* model = workspace_.project().find(table);
    if (model == nullptr) return true;
    if (const auto known = freshness_.find(table); known != freshness_.end()) return known->second;
    return freshness_[table] = !check_staleness(workspace_, view_, *model).is_stale() &&
                               std::ranges::all_of(model->parents, [&](const Model* parent) {
                                 return is_fresh(parent->table);
                               });
  }

  bool is_concerned(const CheckQuery& query) {
    const auto tables =
        query.inputs() | std::views::transform(&Input::table) | std::ranges::to<std::set>();
    // A misspelt or outdated name may well stand for a table that has changed.
    const auto may_have_changed = [&](const TableName& table) {
      return frozen_input(workspace_, view_, table, "it") ||
             (!view_.read(table).table && workspace_.project().find(table) == nullptr);
    };
    return !occasion_.changed || std::ranges::any_of(tables, may_have_changed) ||
           is_reached(tables);
  }

  bool is_reached(const std::set<TableName>& tables) {
    if (std::ranges::any_of(tables, [&](const TableName& table) { return is_changed(table); }))
      return true;
    // Set against a model that awaits its refresh, a sound input would fail.
    return std::ranges::any_of(
               tables, [&](const TableName& table) { return occasion_.read.contains(table); }) &&
           (tables.size() == 1 ||
            std::ranges::all_of(tables, [&](const TableName& table) { return is_fresh(table); }));
  }

  void translate(Check& check) const {
    if (check.kind == Check::Kind::Expression &&
        workspace_.engine.options().dialect != kDuckDbDialect)
      check.sql = translate_condition(workspace_.engine, check.sql);
  }

  [[nodiscard]] bool may_read_other_tables(const Check& check) const {
    return check.kind == Check::Kind::References || lower(check.sql).contains("from") ||
           !workspace_.sources.definitions().mentioned_in(check.sql).empty();
  }

  bool is_concerned(const std::string& sql) {
    bool concerned = false;
    problem_of([&] { concerned = is_concerned(CheckQuery(workspace_, sql, kOrigin)); });
    return concerned;
  }

  const Workspace& workspace_;
  const BranchView& view_;
  Occasion occasion_;
  std::map<TableName, bool> freshness_;
  CheckResults results_;
};

}  // namespace

std::string CheckResult::summary() const {
  if (problem.starts_with(check.place)) return problem.substr(0, problem.find('\n'));
  if (problem.empty() && check.kind == Check::Kind::Age)
    return std::format("{}: {} fails, since the source is late", check.place, check.name);
  return problem.empty()
             ? std::format("{}: {} fails for {}", check.place, check.name,
                           counted(failing_rows, "row"))
             : std::format("{}: {} cannot be run: {}", check.place, check.name, problem);
}

CheckResults run_checks(const Workspace& workspace, const BranchView& view,
                        const std::optional<std::set<TableName>>& tables) {
  return Checker(workspace, view, {tables}).run();
}

CheckResults run_gating_checks(const Workspace& workspace, const BranchView& view,
                               const std::set<TableName>& changed, bool edited_too) {
  const auto is_known = [&](const std::string& hash) {
    return std::ranges::contains(view.catalog().state().known_checks(), hash);
  };
  if (changed.empty() &&
      (!edited_too || std::ranges::all_of(hashes_of_checks(workspace), is_known)))
    return {};
  CheckResults results =
      Checker(workspace, view, {changed, workspace.project().outside_inputs(changed), edited_too})
          .run();
  // The nightly refresh changes no SQL, and no new row can change what a test gives.
  if (edited_too) results.append_range(run_gating_tests(workspace, view, changed));
  return results;
}

Strings hashes_of_checks(const Workspace& workspace) {
  Strings hashes = hashes_of_tests(workspace);
  for (const Model* model : workspace.project().with_inline_models()) {
    if (!model->checks.empty()) hashes.push_back(hash_of(workspace, model, model->checks));
  }
  for (const Check& check : workspace.sources.checks())
    hashes.push_back(hash_of(workspace, nullptr, {&check, 1}));
  return hashes;
}

std::set<TableName> changed_tables(const BranchView& view) {
  std::set<TableName> tables = view.record().scope;
  std::erase_if(tables, [&](const TableName& table) { return !view.has_built(table); });
  for (const TableName& table : view.record().rehearsal.tables | std::views::keys)
    tables.insert(table);
  return tables;
}

std::optional<Error> failure_of(const CheckResults& results, const std::string& hint) {
  const auto count = std::ranges::count_if(results, &CheckResult::blocks);
  if (count == 0) return std::nullopt;
  Strings lines{counted(count, "check") + " failed"};
  for (const CheckResult& result :
       results | std::views::filter(&CheckResult::blocks) | std::views::take(kMaxReported)) {
    lines.push_back("  " + result.summary());
    for (const Json& row : result.samples) lines.push_back("    " + shortened(dump_json(row), 200));
  }
  return Error(Exit::Blocked, join(lines, "\n"), hint);
}

Json to_json(const CheckResults& results) {
  const auto if_any = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const CheckResult& result : results) {
    list.push_back({{"model", if_any(result.model)},
                    {"check", result.check.name},
                    {"status", result.status()},
                    {"failing_rows", result.failing_rows},
                    {"severity", result.check.is_warning ? "warn" : "error"},
                    {"file", result.check.place},
                    {"samples", result.samples},
                    {"error", if_any(result.problem)}});
  }
  return list;
}

}  // namespace reble
