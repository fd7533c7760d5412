#pragma once

#include <functional>

#include "query/tree.h"

// Going through a tree. Only walk.cpp knows which children each kind of node has.
namespace reble::syntax {

// Reads a tree. An override calls descend() to go on to the node's children. A query's CTEs come
// first, so each is met before whatever reads it, apart from its own recursion.
class Walk {
 public:
  virtual ~Walk() = default;

  virtual void expression(const Expr& node) { descend(node); }
  virtual void source(const Source& node) { descend(node); }
  virtual void query(const Query& node) { descend(node); }

  void descend(const Expr& node);
  void descend(const Source& node);
  void descend(const Query& node);
};

// Makes a changed copy of a tree. An override is given a copy of one node, to change or to assign
// to. Its children are still the original's, until descend() replaces them with their rewrites.
class Rewrite {
 public:
  virtual ~Rewrite() = default;

  virtual void expression(Expr& node) { descend(node); }
  virtual void source(Source& node) { descend(node); }
  virtual void query(Query& node) { descend(node); }

  void descend(Expr& node);
  void descend(Source& node);
  void descend(Query& node);
};

// The children that are expressions.
std::vector<const Expr*> expressions_of(const Query& node);

using ExprTest = std::function<bool(const Expr&)>;

// Whether the test holds for the node or an expression below it, short of queries within it.
bool has(const Expr& node, const ExprTest& test);
bool has(const Exprs& nodes, const ExprTest& test);
bool has(const Query& node, const ExprTest& test);

}  // namespace reble::syntax
