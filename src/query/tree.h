#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "base/text.h"
#include "iceberg/value.h"

// A query as values of our own. Nodes are immutable once they are in a tree, so trees share them.
// Names are as the user spelt them. Two nodes are equal wherever in a text they came from.
namespace reble::syntax {

// A child node, or none.
template <typename Node>
class Ref {
 public:
  Ref() = default;
  Ref(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
  explicit Ref(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  explicit operator bool() const { return node_ != nullptr; }
  const Node& operator*() const { return *node_; }
  const Node* operator->() const { return node_.get(); }
  [[nodiscard]] const Node* get() const { return node_.get(); }
  bool operator==(const Ref& other) const {
    return node_ == other.node_ || (node_ && other.node_ && *node_ == *other.node_);
  }

 private:
  std::shared_ptr<const Node> node_;
};

struct DataType;
struct Expr;
struct Source;
struct Query;
using Exprs = std::vector<Ref<Expr>>;

// Where a node stands in the text, for locate(). What the parser made up stands nowhere.
struct Place {
  std::optional<uint32_t> offset;
  bool operator==(const Place& /*other*/) const { return true; }
};

struct QualifiedName {
  std::string catalog;
  std::string schema;
  std::string name;

  [[nodiscard]] Strings parts() const;  // Those that it has.
  bool operator==(const QualifiedName&) const = default;
};

// Values and types

struct Interval {
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
  bool operator==(const Interval&) const = default;
};

// NULL is the monostate. A decimal is held unscaled, a date or time as its ticks, a UHUGEINT as its
// bits, and a list, struct or map as its members.
struct Literal {
  Ref<DataType> type;
  std::variant<std::monostate, bool, Int128, double, std::string, Interval, std::vector<Literal>>
      value;
  bool operator==(const Literal&) const = default;
};

// How something was written, which shows only in the name of a column that has no alias.
struct Spelling {
  std::string text;
  bool operator==(const Spelling& /*other*/) const { return true; }
};

struct DataType {
  // Plain: a built-in type without parameters. Named: one that is looked up when the query binds.
  enum class Form : uint8_t { Plain, Decimal, List, Array, Map, Struct, Union, Named };
  struct Member {
    std::string name;
    Ref<DataType> type;
    bool operator==(const Member&) const = default;
  };

  Form form = Form::Plain;
  QualifiedName name;  // A built-in type's is its usual one, in upper case.
  int64_t size = 0;    // A decimal's width, or an array's length, or a VARCHAR's if given.
  int64_t scale = 0;
  int defaults = 0;             // How many of those two a decimal was written without.
  std::vector<Member> members;  // Also a list's element, and a map's key and value.
  std::vector<Literal> arguments;
  Spelling written;  // Of a built-in type's name.

  [[nodiscard]] bool is(std::string_view plain) const {
    return form == Form::Plain && name.name == plain;
  }
  bool operator==(const DataType&) const = default;
};

// Expressions

enum class Comparator : uint8_t {
  Equal,
  NotEqual,
  Less,
  Greater,
  LessOrEqual,
  GreaterOrEqual,
  Distinct,
  NotDistinct
};

struct SortKey {
  enum class Direction : uint8_t { Default, Ascending, Descending };
  enum class Nulls : uint8_t { Default, First, Last };

  Ref<Expr> value;
  Direction direction = Direction::Default;
  Nulls nulls = Nulls::Default;
  bool operator==(const SortKey&) const = default;
};
using SortKeys = std::vector<SortKey>;

// Which parts name a table, a column or a field is known only once the tables' columns are.
struct ColumnRef {
  Strings parts;
  bool operator==(const ColumnRef&) const = default;
};

// "#2"
struct PositionRef {
  uint64_t position = 0;
  bool operator==(const PositionRef&) const = default;
};

// "$1" or "$name"
struct Parameter {
  std::string name;
  bool operator==(const Parameter&) const = default;
};

// The keyword DEFAULT.
struct DefaultValue {
  bool operator==(const DefaultValue&) const = default;
};

// "*" or "COLUMNS(...)". Its lists are in no particular order.
struct Star {
  struct Replacement {
    std::string column;
    Ref<Expr> value;
    bool operator==(const Replacement&) const = default;
  };
  struct Renaming {
    Strings column;
    std::string name;
    bool operator==(const Renaming&) const = default;
  };

  std::string table;
  std::vector<Strings> excluded;
  std::vector<Replacement> replaced;
  std::vector<Renaming> renamed;
  bool is_columns = false;
  Ref<Expr> pattern;  // What COLUMNS has in place of a star.
  bool operator==(const Star& other) const;
};

// Of a function, a macro, or an operator that is a function, such as "+" and "||". A named
// argument has its name as its alias. In "t.c.upper()" the column is the name's schema.
struct Call {
  QualifiedName function;
  Exprs arguments;
  Ref<Expr> filter;
  SortKeys order;
  bool is_distinct = false;
  bool is_operator = false;
  bool exports_state = false;
  bool is_interval = false;  // Written as "INTERVAL 3 DAY", which calls to_days on casts.
  bool operator==(const Call&) const = default;
};

struct Frame {
  enum class Unit : uint8_t { Rows, Range, Groups };
  enum class Edge : uint8_t { Unbounded, CurrentRow, Preceding, Following };
  enum class Exclusion : uint8_t { None, CurrentRow, Group, Ties };
  struct Bound {
    Edge edge = Edge::Unbounded;
    Ref<Expr> distance;
    bool operator==(const Bound&) const = default;
  };

  Unit unit = Unit::Range;
  Bound start;
  Bound end{.edge = Edge::CurrentRow};
  Exclusion exclusion = Exclusion::None;
  bool operator==(const Frame&) const = default;
};

// A named window is written out at each use.
struct Window {
  Call call;
  Exprs partitions;
  SortKeys order;
  Frame frame;
  bool ignores_nulls = false;
  bool operator==(const Window&) const = default;
};

struct Comparison {
  Comparator comparator = Comparator::Equal;
  Ref<Expr> left;
  Ref<Expr> right;
  bool operator==(const Comparison&) const = default;
};

struct Between {
  Ref<Expr> value;
  Ref<Expr> low;
  Ref<Expr> high;
  bool operator==(const Between&) const = default;
};

// What is syntax and no function. The first operand of In, Element and Field is what they look at.
struct Operation {
  enum class Kind : uint8_t {
    And,
    Or,
    Not,
    IsNull,
    IsNotNull,
    In,
    NotIn,
    Coalesce,
    Try,
    Unpack,
    Grouping,
    Array,
    Element,
    Field
  };

  Kind kind = Kind::And;
  Exprs operands;
  bool operator==(const Operation&) const = default;
};

// Any but the list may be absent.
struct Slice {
  Ref<Expr> list;
  Ref<Expr> begin;
  Ref<Expr> end;
  Ref<Expr> step;
  bool operator==(const Slice&) const = default;
};

struct Case {
  struct Branch {
    Ref<Expr> condition;
    Ref<Expr> result;
    bool operator==(const Branch&) const = default;
  };

  std::vector<Branch> branches;
  Ref<Expr> otherwise;
  bool operator==(const Case&) const = default;
};

// TRUE and DATE '2026-01-01' are casts of strings too.
struct Cast {
  Ref<Expr> value;
  Ref<DataType> type;
  bool is_try = false;
  bool is_date_call = false;  // Written as "date(x)".
  bool operator==(const Cast&) const = default;
};

struct Collate {
  Ref<Expr> value;
  std::string collation;
  bool operator==(const Collate&) const = default;
};

// Written with an arrow, it may be JSON's operator instead.
struct Lambda {
  Ref<Expr> parameters;  // A column, or a call of "row" on several.
  Ref<Expr> body;
  bool is_arrow = false;
  bool operator==(const Lambda&) const = default;
};

// IN is "= ANY", and ALL is NOT of the opposite ANY.
struct Subquery {
  enum class Kind : uint8_t { Scalar, Exists, Any };

  Kind kind = Kind::Scalar;
  Ref<Query> query;
  Ref<Expr> value;  // What ANY compares.
  Comparator comparator = Comparator::Equal;
  bool operator==(const Subquery&) const = default;
};

struct Expr {
  std::variant<Literal, ColumnRef, PositionRef, Parameter, DefaultValue, Star, Call, Window,
               Comparison, Between, Operation, Slice, Case, Cast, Collate, Lambda, Subquery>
      node;
  std::string alias;
  Place place;
  bool operator==(const Expr&) const = default;
};

// Sources

// Each counts from 0 in each parse, so a pass that joins two trees must number one anew.
enum class ScanId : uint32_t {};
enum class CteId : uint32_t {};

struct Sample {
  enum class Method : uint8_t { System, Bernoulli, Reservoir };

  double size = 0;
  bool is_percentage = false;
  Method method = Method::System;
  std::optional<int64_t> seed;
  bool operator==(const Sample&) const = default;
};

// What a name in a FROM clause has, whatever it stands for.
struct NamedSource {
  QualifiedName name;
  std::string at_unit;  // Of "AT (VERSION => 1)".
  Ref<Expr> at;
  bool operator==(const NamedSource&) const = default;
};

// One reading of a table from outside the query. A self-join has two.
struct Scan : NamedSource {
  ScanId id{};
  bool operator==(const Scan&) const = default;
};

struct FileScan : NamedSource {
  bool operator==(const FileScan&) const = default;
};

struct CteRef : NamedSource {
  CteId cte{};
  bool is_recurring = false;  // "recurring.name": all of a recursion's rows so far.
  bool operator==(const CteRef&) const = default;
};

// A SELECT without FROM reads this.
struct OneRow {
  bool operator==(const OneRow&) const = default;
};

struct Values {
  std::vector<Exprs> rows;
  bool operator==(const Values&) const = default;
};

struct DerivedTable {
  Ref<Query> query;
  bool operator==(const DerivedTable&) const = default;
};

struct TableFunction {
  Ref<Expr> call;
  bool has_ordinality = false;
  // What the strings in query_table('t') stand for. They are not children: the call decides.
  std::vector<Ref<Source>> quoted_tables;
  bool operator==(const TableFunction&) const = default;
};

struct Join {
  enum class Kind : uint8_t { Inner, Left, Right, Full, Semi, Anti };
  enum class Pairing : uint8_t { Condition, Natural, Cross, Positional, AsOf };

  Kind kind = Kind::Inner;
  Pairing pairing = Pairing::Condition;
  Ref<Source> left;
  Ref<Source> right;
  Ref<Expr> condition;
  Strings using_columns;
  bool is_comma = false;
  bool operator==(const Join&) const = default;
};

// A PIVOT whose values are listed, or an UNPIVOT.
struct Pivot {
  struct Entry {
    std::vector<Literal> values;  // UNPIVOT's are the names of columns.
    std::string alias;
    Ref<Expr> pattern;  // In place of values, such as COLUMNS(*).
    bool operator==(const Entry&) const = default;
  };
  struct Axis {
    Exprs values;          // PIVOT's.
    Strings name_columns;  // UNPIVOT's.
    std::vector<Entry> entries;
    std::string enum_type;  // In place of entries.
    bool operator==(const Axis&) const = default;
  };

  Ref<Source> source;
  Exprs aggregates;
  Strings value_columns;  // Only an UNPIVOT has them.
  std::vector<Axis> axes;
  Strings groups;
  bool includes_nulls = false;
  bool operator==(const Pivot&) const = default;
};

// DESCRIBE or SUMMARIZE.
struct Description {
  Ref<Query> query;
  bool is_summary = false;
  bool operator==(const Description&) const = default;
};

// SHOW.
struct Listing {
  enum class Subject : uint8_t { TablesIn, Tables, AllTables, Databases, Schemas, Variables };

  Subject subject = Subject::Tables;
  std::string catalog;  // With the schema, for TablesIn.
  std::string schema;
  bool operator==(const Listing&) const = default;
};

struct Source {
  std::variant<OneRow, Scan, FileScan, CteRef, Values, DerivedTable, TableFunction, Join, Pivot,
               Description, Listing>
      node;
  std::string alias;
  Strings column_aliases;
  std::optional<Sample> sample;
  Place place;
  bool operator==(const Source&) const = default;
};

// Queries

struct Select {
  bool is_distinct = false;
  Exprs distinct_on;
  Exprs items;
  Ref<Source> from;
  Ref<Expr> where;
  Exprs group_by;
  // Positions in `group_by`. A plain GROUP BY has one set; ROLLUP and CUBE are written out.
  std::vector<std::vector<size_t>> grouping_sets;
  bool groups_by_all = false;
  Ref<Expr> having;
  Ref<Expr> qualify;
  std::optional<Sample> sample;
  bool operator==(const Select&) const = default;
};

struct SetOperation {
  enum class Kind : uint8_t { Union, UnionByName, Except, Intersect };

  Kind kind = Kind::Union;
  bool keeps_duplicates = false;
  std::vector<Ref<Query>> inputs;  // Two, or a whole chain of like unions.
  bool operator==(const SetOperation&) const = default;
};

// The body of a recursive CTE, which `step` may read.
struct Recursion {
  CteId cte{};
  std::string name;
  Strings columns;
  Exprs key;
  bool keeps_duplicates = false;
  Ref<Query> start;
  Ref<Query> step;
  bool operator==(const Recursion&) const = default;
};

struct Cte {
  CteId id{};
  std::string name;
  Strings columns;
  Exprs key;
  std::optional<bool> is_materialised;
  Ref<Query> query;
  bool operator==(const Cte&) const = default;
};

struct Limit {
  Ref<Expr> count;
  Ref<Expr> offset;
  bool is_percentage = false;
  bool operator==(const Limit&) const = default;
};

struct Query {
  std::vector<Cte> ctes;
  std::variant<Select, SetOperation, Recursion> node;
  SortKeys order;
  std::optional<Limit> limit;
  bool operator==(const Query&) const = default;
};

// What an expression, a source or a query is, if it is of that kind. Otherwise null.
template <typename Kind, typename Node>
const Kind* as(const Node& node) {
  return std::get_if<Kind>(&node.node);
}

template <typename Kind, typename Node>
bool is(const Node& node) {
  return std::holds_alternative<Kind>(node.node);
}

}  // namespace reble::syntax
