#pragma once

#include "query/tree.h"

// Questions about single nodes of a tree.
namespace reble::syntax {

// Whether it is a call, without a window, of one of these functions.
bool calls(const Expr& node, std::initializer_list<std::string_view> functions);
// The call, with a window or without. Null for any other node.
const Call* call_of(const Expr& node);

// In lower case.
bool is_aggregate_name(std::string_view function);
bool is_aggregate(const Expr& node);
bool is_window(const Expr& node);
bool is_star(const Expr& node);
// A call in a select list that makes several rows of one.
bool is_unnest(const Expr& node);

// Whether the node's own result can depend on the order in which rows are stored.
bool minds_order(const Expr& node);
bool minds_order(const Source& node);
bool minds_order(const Query& node);

// Null unless it is a literal string that is not empty.
const std::string* text_of(const Expr& node);
// The parts of a column's name in lower case; none for any other node.
Strings column_parts(const Expr& node);
// Whatever their places, their own aliases and the case of their columns.
bool same_expression(const Expr& first, const Expr& second);

// Null unless it is a scan, a file or a reference to a CTE.
const NamedSource* named(const Source& node);
// The alias, else the name of a column or table, in lower case. Empty if it has neither.
std::string name_of(const Expr& node);
std::string name_of(const Source& node);
// Its parts joined by dots, in lower case.
std::string spelling_of(const NamedSource& table);

}  // namespace reble::syntax
