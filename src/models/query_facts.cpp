#include "models/query_facts.h"

#include <algorithm>
#include <array>

#include "models/expressions.h"
#include "models/table_filters.h"

namespace reble {
namespace {

constexpr auto kVolatileFunctions = std::to_array<std::string_view>({"random",
                                                                     "uuid",
                                                                     "uuidv4",
                                                                     "uuidv7",
                                                                     "gen_random_uuid",
                                                                     "now",
                                                                     "today",
                                                                     "current_date",
                                                                     "current_time",
                                                                     "current_timestamp",
                                                                     "localtime",
                                                                     "localtimestamp",
                                                                     "current_localtime",
                                                                     "current_localtimestamp",
                                                                     "get_current_time",
                                                                     "get_current_timestamp",
                                                                     "transaction_timestamp",
                                                                     "ago",
                                                                     "stats",
                                                                     "txid_current",
                                                                     "current_query",
                                                                     "current_query_id",
                                                                     "current_connection_id",
                                                                     "current_transaction_id"});
// These parse as columns when written without brackets.
constexpr auto kVolatileKeywords = std::to_array<std::string_view>(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"});
constexpr auto kPureTableFunctions = std::to_array<std::string_view>(
    {"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"});
constexpr auto kFileEndings = std::to_array<std::string_view>(
    {".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst"});

bool is_file_name(const std::string& name) {
  return name.contains('/') || std::ranges::any_of(kFileEndings, [&](auto ending) {
           return lower(name).ends_with(ending);
         });
}

class Analyser {
 public:
  QueryFacts run(const SyntaxTree& tree) {
    visit(tree.root);
    facts_.columns_vary = tree.columns_vary;
    facts_.shape = shape_hash(tree, qualifiers_);
    // "SELECT t FROM t" reads the whole row as a struct.
    for (const std::string& name : last_parts_)
      facts_.reads_any_column |= qualifiers_.contains(name);
    if (facts_.reads_any_column) facts_.names.clear();
    std::erase_if(facts_.filters, [&](const auto& entry) {
      return hides_tables_ || read_whole_.contains(entry.first);
    });
    return facts_;
  }

 private:
  void visit(const Json& node) {
    if (!node.is_structured()) return;
    if (node.is_array()) {
      for (const Json& item : node) visit(item);
      return;
    }
    // A CTE is visible to the later ones and to the body, but not to itself or the earlier ones.
    const size_t outer = visible_ctes_.size();
    for (const Json& cte : member(member(node, "cte_map"), "map")) {
      visit(cte.at("value"));
      visible_ctes_.push_back(lower(cte.at("key").get<std::string>()));
    }
    facts_.minds_order |= syntax::minds_order(node);
    if (node.contains("class")) {
      note_expression(node);
    } else {
      note_source(node);
    }
    for (const auto& [key, child] : node.items()) {
      const bool recursive = key == "right" && member(node, "type") == "RECURSIVE_CTE_NODE";
      if (recursive) visible_ctes_.push_back(lower(node.value("cte_name", "")));
      if (key != "cte_map") visit(child);
    }
    visible_ctes_.resize(outer);
  }

  void note_expression(const Json& node) {
    const Json& kind = node.at("class");
    if (kind == "STAR" || kind == "POSITIONAL_REFERENCE") facts_.reads_any_column = true;
    for (const Json& part : member(node, "column_names"))
      facts_.names.insert(lower(part.get<std::string>()));
    if (kind == "COLUMN_REF") {
      const std::string name = lower(node.at("column_names").back().get<std::string>());
      last_parts_.insert(name);
      if (std::ranges::contains(kVolatileKeywords, name)) facts_.untracked.insert(name);
    }
    if (kind == "FUNCTION" || kind == "WINDOW") {
      const std::string name = lower(node.value("function_name", ""));
      const bool age_until_now = name == "age" && member(node, "children").size() == 1;
      if (age_until_now || std::ranges::contains(kVolatileFunctions, name))
        facts_.untracked.insert(name + "()");
      // In "t.name.upper()" the column parses as the function's schema.
      for (const char* key : {"catalog", "schema"}) {
        if (node.contains(key)) facts_.names.insert(lower(node.value(key, "")));
      }
      if (node.contains("schema")) last_parts_.insert(lower(node.value("schema", "")));
    }
  }

  void note_source(const Json& node) {
    const Json& type = member(node, "type");
    if (node.contains("alias")) qualifiers_.insert(lower(node.value("alias", "")));
    for (const Json& name : member(node, "using_columns"))
      facts_.names.insert(lower(name.get<std::string>()));
    if (node.contains("sample") && node.at("sample").value("seed", -1) < 0)
      facts_.untracked.insert("SAMPLE");
    if (type == "PIVOT" || member(node, "ref_type") == "NATURAL") facts_.reads_any_column = true;
    if (type == "SELECT_NODE") filters_.merge(filters_of_select(node));
    if (type == "BASE_TABLE") note_table(node);
    if (type == "TABLE_FUNCTION") {
      const std::string name = lower(node.at("function").value("function_name", ""));
      if (name == "query_table") {
        note_quoted_tables(node.at("function").value("children", Json::array({nullptr})).front());
      } else if (!std::ranges::contains(kPureTableFunctions, name)) {
        facts_.untracked.insert(name + "()");
        facts_.reads_any_column = hides_tables_ = true;
      }
    }
  }

  void note_table(const Json& node) {
    Strings parts;
    for (const char* key : {"catalog_name", "schema_name", "table_name"}) {
      if (node.contains(key)) parts.push_back(node.at(key));
    }
    for (const std::string& part : parts) qualifiers_.insert(lower(part));
    if (node.contains("column_name_alias")) facts_.reads_any_column = true;
    const bool may_be_cte =
        parts.size() == 1 || (parts.size() == 2 && same_name(parts[0], "recurring"));
    if (may_be_cte && std::ranges::contains(visible_ctes_, lower(parts.back()))) return;
    note_filter(node, lower(parts.back()));
    if (is_file_name(parts.back())) {
      facts_.untracked.insert("the file " + parts.back());
    } else if (!std::ranges::contains(facts_.tables, parts)) {
      facts_.tables.push_back(std::move(parts));
    }
  }

  // query_table('t'), or the same with a list of names.
  void note_quoted_tables(const Json& argument) {
    facts_.reads_any_column = hides_tables_ = true;
    for (const Json& item : member(argument, "children")) note_quoted_tables(item);
    const Json& name = member(member(argument, "value"), "value");
    if (!name.is_string()) return;
    const Strings parts = split_list(replace_all(name.get<std::string>(), "\"", ""), ".");
    const std::array keys{"table_name", "schema_name", "catalog_name"};
    if (parts.empty() || parts.size() > keys.size()) return;
    Json table;
    for (size_t i = 0; i < parts.size(); ++i) table[keys[i]] = parts[parts.size() - 1 - i];
    note_table(table);
  }

  // A table that is read in several places needs the rows that any of them needs.
  void note_filter(const Json& node, const std::string& table) {
    const auto filter = filters_.find(&node);
    if (filter == filters_.end()) {
      read_whole_.insert(table);
    } else {
      facts_.filters.try_emplace(table, Filter{.op = Filter::Op::Any})
          .first->second.parts.push_back(filter->second);
    }
  }

  QueryFacts facts_;
  std::map<const Json*, Filter> filters_;
  std::set<std::string> read_whole_;
  bool hides_tables_ = false;  // A table function may read any table by a name in a string.
  Strings visible_ctes_;
  std::set<std::string> qualifiers_;
  std::set<std::string> last_parts_;
};

}  // namespace

QueryFacts analyse(const SyntaxTree& tree) { return Analyser().run(tree); }

}  // namespace reble
