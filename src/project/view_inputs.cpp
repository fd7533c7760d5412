#include "project/view_inputs.h"

#include <format>
#include <ranges>

#include "engine/syntax.h"
#include "project/view_dialects.h"
#include "project/view_versions.h"
#include "query/views.h"

namespace reble {
namespace {

// Bounds the recursion. Spark allows as many.
constexpr size_t kDeepestViews = 100;

class SeenViews {
 public:
  explicit SeenViews(Engine& /*engine*/) {}

  // SQL ignores case, while catalogs do not.
  ViewPtr find(Catalog& catalog, const TableName& name) {
    const std::scoped_lock lock(mutex_);
    if (!listings_.contains(name.space)) listings_[name.space] = catalog.list_views(name.space);
    std::vector<TableName> alike = listings_.at(name.space);
    std::erase_if(alike, [&](const TableName& one) { return !same_name(one.text(), name.text()); });
    if (std::ranges::contains(alike, name)) alike = {name};
    if (alike.empty()) return nullptr;
    if (alike.size() > 1)
      throw Error(std::format("{} could mean the view {}", name.text(),
                              join(alike | std::views::transform(&TableName::text), " or ")),
                  "spell it in the view's own case");
    if (!views_.contains(alike[0])) views_[alike[0]] = catalog.load_view(alike[0]);
    return views_.at(alike[0]);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<TableName>> listings_;
  std::map<TableName, ViewPtr> views_;
};

UserQuery::Explainer explainer_of(const UserQuery& query) {
  if (query.explain) return query.explain;
  return [query](std::optional<size_t> offset, std::string_view problem) {
    // A place in a translation is none in the user's file.
    return offset && query.source.empty() ? locate(query.origin, query.sql, *offset, problem)
                                          : std::format("{}: {}", query.origin, problem);
  };
}

}  // namespace

// The views of one query, at any depth.
class ViewInputs::Gathering {
 public:
  explicit Gathering(ViewInputs& owner) : owner_(owner) {}

  void add(const Strings& spelling, const View& view) {
    const DefinitionPtr body = body_of(view);
    if (bodies.try_emplace(lower(join(spelling, ".")), body).first->second != body)
      throw Error(Exit::BadModel,
                  std::format("{} stands for two views that differ only in case", view.name.text()),
                  "rename one");
  }

  ViewBodies bodies;
  std::set<std::string> marks;

 private:
  DefinitionPtr body_of(const View& view) {
    if (const auto known = done_.find(view.name); known != done_.end()) return known->second;
    enter(view);
    const std::string origin = "the view " + view.name.text();
    std::string sql = standalone_sql(
        owner_.engine_,
        {view_in_duckdb_sql(owner_.engine_, view), origin, view.columns, view.query_columns},
        [&](const Strings& parts) { return take_in(view, parts); });
    path_.pop_back();
    marks.insert(view_mark(view));
    return done_[view.name] = define({.kind = Definition::Kind::Inline,
                                      .name = view.name.name,
                                      .space = view.name.space,
                                      .text = std::move(sql),
                                      .file = origin});
  }

  void enter(const View& view) {
    const bool is_cycle = std::ranges::contains(path_, view.name.text());
    path_.push_back(view.name.text());
    if (is_cycle)
      throw Error(Exit::BadModel, "the views form a cycle: " + join(path_, " -> "),
                  "replace one of them, so that none reads itself");
    if (path_.size() > kDeepestViews)
      throw Error(Exit::BadModel,
                  std::format("the view {} has more than {} levels of views below it",
                              path_.front(), kDeepestViews),
                  "read a view that is nearer to the tables");
  }

  // A name that starts with another word is taken for a nested namespace.
  [[nodiscard]] bool starts_with_our_catalog(const Strings& parts) const {
    return parts.size() == 3 &&
           !same_name(owner_.names_.resolve(parts).space, parts[0] + "." + parts[1]);
  }

  [[nodiscard]] TableName meaning_of(const View& view, const Strings& parts) const {
    if (starts_with_our_catalog(parts)) return {parts[1], parts[2]};
    TableName name{parts.size() == 1 ? view.default_space
                                     : join(std::span(parts).first(parts.size() - 1), "."),
                   parts.back()};
    if (name.space.empty())
      throw Error(Exit::BadModel,
                  std::format("the view {} reads {}, and has no default namespace",
                              view.name.text(), name.name),
                  "replace the view with one that names the namespace");
    // A table of the same name in our catalog may hold quite other rows.
    if (!view.default_catalog.empty() &&
        !starts_with_our_catalog({view.default_catalog, name.space, name.name}))
      throw Error(
          Exit::BadModel,
          std::format("the view {} reads {} in the catalog {}, and this one has another name",
                      view.name.text(), join(parts, "."), view.default_catalog),
          std::format("if they are the same catalog, set warehouse.catalog.name to {} in "
                      "reble.yml",
                      view.default_catalog));
    return name;
  }

  std::pair<std::string, std::string> take_in(const View& view, const Strings& parts) {
    const TableName spelt = meaning_of(view, parts);
    const TableName name = owner_.names_.resolve({spelt.space, spelt.name});
    if (const ViewPtr inner = owner_.view_at(name)) {
      add({spelt.space, spelt.name}, *inner);
    } else if (!owner_.is_table(name)) {
      throw Error(Exit::BadModel,
                  std::format("the view {} reads {}, which is no table, view or model here",
                              view.name.text(), name.text()),
                  parts.size() == 3 ? std::format("if {0} is this catalog, set "
                                                  "warehouse.catalog.name to {0} in reble.yml",
                                                  parts[0])
                                    : "create that table, or replace the view");
    }
    return {spelt.space, spelt.name};
  }

  ViewInputs& owner_;
  std::map<TableName, DefinitionPtr> done_;
  Strings path_;
};

bool ViewInputs::is_table(const TableName& name) {
  if (std::ranges::contains(names_.models_named(name.name), name)) return true;
  // Names tell whether the catalog has one only as it is added, so a copy is asked.
  const auto is_listed = [&] {
    probe_->add_model(name);
    return probe_->is_listed(name);
  };
  if (probe_ && is_listed()) return true;
  probe_ = names_;  // More namespaces may have been listed since.
  return is_listed();
}

ViewPtr ViewInputs::view_at(const TableName& name) {
  return is_table(name) ? nullptr : engine_.shared<SeenViews>().find(catalog_, name);
}

bool ViewInputs::write_out(UserQuery& query, QueryFacts& facts) {
  Gathering views(*this);
  for (const Strings& spelling : facts.tables) {
    // It may mean several models, which is for the caller to tell apart.
    if (spelling.size() == 1 && !names_.models_named(spelling[0]).empty()) continue;
    if (const ViewPtr view = view_at(names_.resolve(spelling))) views.add(spelling, *view);
  }
  if (views.bodies.empty()) return false;
  if (!query.obstacle.empty())
    throw Error(Exit::BadModel, query.obstacle, "a query that reads a view must run on DuckDB");
  // Its text cannot be rewritten, so no view may need another name than that text has for it.
  const auto is_qualified = [](const auto& entry) { return entry.first.contains('.'); };
  if (facts.columns_vary && std::ranges::any_of(views.bodies, is_qualified))
    throw Error(Exit::BadModel,
                "a query whose PIVOT takes its columns from the rows can read a view only by its "
                "bare name, and only one that reads no other view",
                "list the values, as in: ON month IN (1, 2, 3)");
  const QueryText text{query.sql, query.origin, true};
  std::string sql = expand_views(engine_, views.bodies, text);
  QueryFacts whole = analyse(parse_query(engine_, sql, "with its views written out"));
  whole.shape = facts.shape;
  whole.files.merge(views.marks);
  // What only the query's own dialect showed.
  whole.untracked.insert_range(facts.untracked);
  whole.clock = std::max(whole.clock, facts.clock);
  whole.untested = facts.untested;
  if (!facts.translation.empty()) whole.translation = sql;
  query.explain = explainer_for_views(engine_, views.bodies, text, explainer_of(query));
  query.sql = std::move(sql);
  query.guarded = whole.guarded;
  facts = std::move(whole);
  return true;
}

ReadQuery ViewInputs::written_out(ReadQuery read) {
  write_out(read.query, read.facts);
  return read;
}

bool ViewInputs::may_name_view(const Model& model) {
  return !model.is_from_dbt() && std::ranges::any_of(model.inputs, [&](const Input& input) {
    return !is_table(input.table);
  });
}

void ViewInputs::write_out(Model& model) {
  // Such a model has more SQL than its query, and facts that are not from its SQL.
  if (model.is_from_dbt() || model.kind == ModelKind::Seed) return;
  try {
    std::string text = model.text();
    if (write_out(model.query, model.facts)) model.unexpanded = std::move(text);
  } catch (const Error& error) {
    if (error.code() != Exit::BadModel && error.code() != Exit::Failure) throw;
    const Error refusal(Exit::BadModel, error.what(), error.hint());
    model.refusal = std::string_view(error.what()).starts_with(model.query.origin)
                        ? refusal
                        : refusal.at(model.query.origin);
  }
}

Project with_views_written_out(Project project, Engine& engine, Catalog& catalog) {
  ViewInputs views(engine, catalog, project.names());
  const ModelList all = project.with_inline_models();
  if (std::ranges::none_of(all, [&](const Model* model) { return views.may_name_view(*model); }))
    return project;
  std::vector<Model> models;
  for (const Model* model : all) {
    Model& copy = models.emplace_back(*model);
    copy.own_spellings.clear();
    copy.parents.clear();
    copy.children.clear();
    views.write_out(copy);
  }
  return {std::move(models), project.names()};
}

}  // namespace reble
