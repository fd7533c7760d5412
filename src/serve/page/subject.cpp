#include "serve/page/subject.h"

#include <format>

#include "project/view_inputs.h"
#include "publish/promote_log.h"

namespace reble::serve {
namespace {

// One request for all the tables that it will need.
std::vector<TableName> tables_of_change(const Workspace& workspace, const Arguments& arguments) {
  const State state = workspace.load_state();
  if (const auto promote =
          std::ranges::find(state.log(), arguments.text("promote"), &LoggedPromote::id);
      promote != state.log().end())
    return read_promote(workspace.warehouse.storage, *promote).tables();
  const BranchRecord* record = state.find(arguments.text("branch"));
  return record == nullptr ? std::vector<TableName>()
                           : record->anchors | std::views::keys | std::ranges::to<std::vector>();
}

Model apart_from_its_project(Model model) {
  model.own_spellings.clear();
  model.parents.clear();
  model.children.clear();
  return model;
}

bool has_check(const Model& model, const Check& check) {
  return std::ranges::any_of(model.checks, [&](const Check& own) {
    return own.name == check.name && own.sql == check.sql && own.is_warning == check.is_warning;
  });
}

}  // namespace

Subject::Subject(Context& context, const Arguments& arguments)
    : context_(context),
      checkout_(context.workspace()),
      catalog_(checkout_.warehouse.catalog, checkout_.settings.space,
               tables_of_change(checkout_, arguments)) {
  const State& state = catalog_.state();
  if (const std::string id = arguments.text("promote"); !id.empty()) {
    const auto found = std::ranges::find(state.log(), id, &LoggedPromote::id);
    if (found == state.log().end())
      throw Error(Exit::Usage, "the log has no promote " + id, "it keeps the last hundred");
    promote_ = &*found;
    steps_ = steps_of_promote(checkout_.warehouse.storage, catalog_, *found);
    return;
  }
  const std::string name = arguments.text("branch");
  if (const BranchRecord* record = state.find(name)) {
    steps_ = steps_of_branch(view_.emplace(catalog_, *record));
    return;
  }
  const auto promoted = std::ranges::find_last(state.log(), name, &LoggedPromote::branch);
  throw Error(Exit::Usage, "there is no open branch " + name,
              promoted.empty() ? "it may have been discarded"
                               : "it was promoted, as " + promoted.front().id);
}

const TableStep& Subject::step(const std::string& name) const {
  const auto found = std::ranges::find(
      steps_, name, [&](const TableStep& one) { return short_name(checkout_, one.table); });
  if (found == steps_.end()) throw Error(Exit::Usage, "this change has not built " + name);
  return *found;
}

std::vector<Model> Subject::models_as_built(const Project* checkout) {
  std::vector<Model> models;
  for (const TableStep& step : steps_) {
    const auto build =
        step.after.table && !step.is_retired ? provenance_of(step.after) : std::nullopt;
    const Model* own = checkout != nullptr ? checkout->find(step.table) : nullptr;
    if (!build || (own != nullptr && own->version.source_hash == build->version.source_hash))
      continue;
    const bool has_same_query = own != nullptr && own->version.same_as(build->version);
    auto model = checkout_.git().read_earlier(step.sql_after, step.table.name);
    const size_t checks_before = recorded_checks_.size();
    if (model) {
      std::erase_if(model->checks, [&](Check& check) {
        if (own != nullptr && has_check(*own, check)) return false;
        check.place = "the branch's recorded header";
        recorded_checks_.emplace_back(step.table, check);
        return true;
      });
    }
    if (!has_same_query || recorded_checks_.size() > checks_before)
      unlike_checkout_.push_back(short_name(checkout_, step.table));
    if (has_same_query || !model) continue;
    model->name = short_name(checkout_, step.table);
    model->table = step.table;
    model->version = build->version;
    const TableNames names = checkout != nullptr ? checkout->names() : context_.catalog_names();
    ViewInputs(checkout_.engine, checkout_.warehouse.catalog, names).write_out(*model);
    model->bare_names = bare_names_in(*build, step.table, model->facts);
    model->query.origin = own != nullptr ? own->query.origin : "the recorded SQL of " + model->name;
    models.push_back(std::move(*model));
  }
  return models;
}

const Workspace& Subject::workspace() {
  if (workspace_) return *workspace_;
  const Project* checkout = nullptr;
  try {
    checkout = &checkout_.project();
  } catch (const Error& error) {
    if (error.code() != Exit::BadModel) throw;
    checkout_.report.warn(
        std::format("only the models that the change built are known, since the server's checkout "
                    "cannot be read: {}",
                    split(error.what(), '\n').front()));
  }
  std::vector<Model> built = models_as_built(checkout);
  if (built.empty() && checkout != nullptr) return workspace_.emplace(checkout_);
  const auto project = [this, checkout, built] {
    if (checkout == nullptr) return Project(built, context_.catalog_names());
    std::vector<Model> models = built;
    for (const Model* model : checkout->with_inline_models()) {
      if (!std::ranges::contains(built, model->table, &Model::table))
        models.push_back(apart_from_its_project(*model));
    }
    try {
      return Project(std::move(models), checkout->names());
    } catch (const Error& error) {
      // The checkout's other models may have come to depend on one another the other way round.
      if (error.code() != Exit::BadModel) throw;
      return Project(built, context_.catalog_names());
    }
  };
  ProjectSources& theirs = checkout_.sources;
  sources_.emplace(Loader{.project = project,
                          .checks = [&theirs] { return theirs.checks(); },
                          .definitions = [&theirs] { return theirs.definitions(); }},
                   checkout_.git());
  return workspace_.emplace(BuildSite{checkout_.warehouse, checkout_.engine, *sources_,
                                      checkout_.report, checkout_.increments},
                            checkout_.settings, checkout_.actor, checkout_.migrator,
                            checkout_.loaded_tests);
}

TableState Subject::read(const TableName& table, bool with_change) {
  const auto step = std::ranges::find(steps_, table, &TableStep::table);
  TableState state;
  if (promote_ != nullptr && step != steps_.end() && !step->has_expired) {
    state = with_change ? (step->is_retired ? TableState() : step->after) : step->before;
  } else if (promote_ != nullptr && step != steps_.end() && !with_change) {
    throw Error(std::format("what {} had before the promote has expired", table.text()));
  } else {
    if (promote_ != nullptr && !with_change && !promote_->migrations.empty())
      checkout_.report.warn(std::format(
          "{} is read as the promote's revisions left it, on both sides", table.text()));
    std::string name = promote_ != nullptr ? promote_->id : view_->record().name;
    if (view_ && !with_change) name = view_->record().base_ref;
    const auto seen =
        Viewpoint::named(checkout_.warehouse, catalog_, name, checkout_.settings.default_base);
    if (!seen) throw Error(std::format("the other tables of {} cannot be read as they were", name));
    state = seen->read(table);
  }
  if (!state.table) throw Error(std::format("there is no table {}", table.text()));
  return state;
}

}  // namespace reble::serve
