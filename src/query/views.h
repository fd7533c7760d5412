#pragma once

#include "query/expand.h"

// A catalog's views, which are written out as inline models are. That is a pass of its own, after
// the reader's definitions are written out, so that none of those applies within a view.
// It throws Error with Exit::BadModel.
namespace reble {

struct ViewQuery {
  std::string sql;  // In DuckDB's dialect.
  std::string origin;
  Fields columns;
  Strings query_columns;  // See View.
};

// Gives the namespace and the name for a name as the view spells it.
using QualifyName = std::function<std::pair<std::string, std::string>(const Strings&)>;

// A query that gives the view's columns, and means the same wherever it stands. Someone else wrote
// the view, so it is refused if it reads anything but tables and views.
std::string standalone_sql(Engine& engine, const ViewQuery& view, const QualifyName& qualify);

// Inline models, by each name that stands for one, with its parts joined by dots and in lower case.
using ViewBodies = std::map<std::string, DefinitionPtr>;

std::string expand_views(Engine& engine, const ViewBodies& views, const QueryText& query);

// For UserQuery::explain. `reader` words what lies in the query's own text.
UserQuery::Explainer explainer_for_views(Engine& engine, ViewBodies views, QueryText query,
                                         UserQuery::Explainer reader);

}  // namespace reble
