#include "migrations/ddl/merge_parser.h"

#include <format>
#include <set>

namespace reble::ddl {
namespace {

class MergeParser {
 public:
  explicit MergeParser(Cursor& cursor) : in_(cursor) {}

  MergeRows parse(const std::string& table) {
    merge_.alias = alias("USING", table);
    in_.expect("USING");
    source();
    if (!in_.accept("ON"))
      throw in_.expected("ON", "the source is a table, or a query in brackets, and then its alias");
    merge_.condition = in_.expression({"WHEN"});
    do {
      merge_.clauses.push_back(clause());
    } while (in_.sees("WHEN"));
    return std::move(merge_);
  }

 private:
  using Rows = MergeClause::Rows;

  std::string alias(std::string_view next_word, const std::string& otherwise) {
    const bool is_name =
        in_.peek().kind == Token::Kind::Word || in_.peek().kind == Token::Kind::Name;
    return in_.accept("AS") || (is_name && !in_.sees(next_word)) ? in_.name("an alias") : otherwise;
  }

  Strings bracketed_names() {
    Strings names;
    if (!in_.accept("(")) return names;
    do {
      names.push_back(in_.name("a column's name"));
    } while (in_.accept(","));
    in_.expect(")");
    return names;
  }

  void source() {
    const Cursor start = in_;
    if (in_.accept("(")) {
      merge_.source_query = in_.expression({")"});
      in_.expect(")");
    } else {
      merge_.source_table = in_.dotted_name("a table's name, or a query in brackets");
    }
    merge_.source_alias = alias("ON", "");
    if (!merge_.source_alias.empty()) {
      merge_.source_columns = bracketed_names();
    } else {
      merge_.source_alias = merge_.source_table.empty() ? "source" : merge_.source_table.back();
    }
    if (same_name(merge_.source_alias, merge_.alias))
      throw start.error(std::format("the source and the target are both called {}", merge_.alias),
                        "give one of them an alias");
  }

  Rows rows() {
    if (in_.accept("WHEN MATCHED")) return Rows::Matched;
    if (in_.accept("WHEN NOT MATCHED BY SOURCE")) return Rows::OnlyInTarget;
    if (in_.accept("WHEN NOT MATCHED BY TARGET") || in_.accept("WHEN NOT MATCHED"))
      return Rows::OnlyInSource;
    throw in_.expected("WHEN MATCHED or WHEN NOT MATCHED");
  }

  MergeClause clause() {
    const Cursor start = in_;
    MergeClause parsed{.rows = rows()};
    if (taken_.contains(parsed.rows))
      throw start.error("no row can reach this clause, since an earlier one has no condition",
                        "put the clause without AND last");
    if (in_.accept("AND")) {
      parsed.condition = in_.expression({"THEN"});
    } else {
      taken_.insert(parsed.rows);
    }
    in_.expect("THEN");
    if (parsed.rows == Rows::OnlyInSource) {
      insert(parsed);
    } else if (in_.accept("DELETE")) {
      parsed.deletes = true;
    } else {
      update(parsed);
    }
    return parsed;
  }

  void update(MergeClause& parsed) {
    if (!in_.accept("UPDATE SET")) throw in_.expected("UPDATE SET or DELETE");
    if (parsed.rows == Rows::OnlyInTarget && in_.sees("*"))
      throw in_.error("these rows have no source row to take values from", "name the columns");
    parsed.takes_all = in_.accept("*");
    if (parsed.takes_all) return;
    do {
      ColumnPath path = in_.dotted_name("a column's name");
      in_.expect("=");
      parsed.assignments.push_back({std::move(path), in_.expression({",", "WHEN"})});
    } while (in_.accept(","));
  }

  void insert(MergeClause& parsed) {
    in_.expect("INSERT");
    parsed.takes_all = in_.accept("*");
    if (parsed.takes_all) return;
    std::vector<ColumnPath> columns;
    if (in_.accept("(")) {
      do {
        columns.push_back(in_.dotted_name("a column's name"));
      } while (in_.accept(","));
      in_.expect(")");
    }
    const Cursor start = in_;
    in_.expect("VALUES (");
    do {
      parsed.assignments.push_back({.value = in_.expression({",", ")"})});
    } while (in_.accept(","));
    in_.expect(")");
    if (columns.empty()) return;
    if (columns.size() != parsed.assignments.size())
      throw start.error(std::format("INSERT has {} for {}",
                                    counted(std::ssize(parsed.assignments), "value"),
                                    counted(std::ssize(columns), "column")));
    for (size_t i = 0; i < columns.size(); ++i) parsed.assignments[i].path = columns[i];
  }

  Cursor& in_;
  MergeRows merge_;
  std::set<Rows> taken_;  // By a clause without a condition.
};

}  // namespace

MergeRows parse_merge(Cursor& cursor, const std::string& table) {
  return MergeParser(cursor).parse(table);
}

}  // namespace reble::ddl
