#include "query/query_facts.h"

#include <algorithm>
#include <array>

#include "query/expressions.h"
#include "query/table_filters.h"

namespace reble {
namespace {

constexpr auto kVolatileFunctions = std::to_array<std::string_view>(
    {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "stats", "txid_current",
     "current_query", "current_query_id", "current_connection_id", "current_transaction_id"});
// Without underscores, which is also how SQLGlot spells them.
constexpr auto kDayFunctions = std::to_array<std::string_view>({"today", "currentdate", "curdate"});
constexpr auto kInstantFunctions = std::to_array<std::string_view>(
    {"now", "currenttime", "currenttimestamp", "currentdatetime", "localtime", "localtimestamp",
     "currentlocaltime", "currentlocaltimestamp", "getcurrenttime", "getcurrenttimestamp",
     "transactiontimestamp", "pgpostmasterstarttime", "pgconfloadtime", "ago"});
constexpr auto kFileFunctionPrefixes =
    std::to_array<std::string_view>({"read_", "parquet_", "sniff_csv", "glob"});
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

// Whether the argument is a string or a list of strings, which are then added.
bool collect_strings(const Json& argument, Strings& strings) {
  if (member(argument, "function_name") == "list_value")
    return std::ranges::all_of(member(argument, "children"),
                               [&](const Json& item) { return collect_strings(item, strings); });
  const Json& text = member(member(argument, "value"), "value");
  if (text.is_string()) strings.push_back(text);
  return text.is_string();
}

class Analyser {
 public:
  QueryFacts run(const SyntaxTree& tree) {
    visit(tree.root);
    facts_.columns_vary = tree.columns_vary;
    // "t.Key" may be a key of a JSON column t, whose case matters.
    std::set<std::string> tables_only = qualifiers_;
    std::erase_if(tables_only, [&](const std::string& name) { return aliases_.contains(name); });
    facts_.shape = shape_hash(tree, uses_json_ ? tables_only : qualifiers_);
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
      if (std::ranges::contains(kVolatileKeywords, name)) note_clock(name, clock_use_of(name));
    }
    if (node.contains("alias")) aliases_.insert(syntax::alias_of(node));
    if (kind == "LAMBDA" ||
        (kind == "CAST" && lower(dump_json(node.at("cast_type"))).contains("json")))
      uses_json_ = true;
    if (kind == "FUNCTION" || kind == "WINDOW") {
      const std::string name = lower(node.value("function_name", ""));
      const bool age_until_now = name == "age" && member(node, "children").size() == 1;
      note_clock(name + "()", age_until_now ? ClockUse::Instant : clock_use_of(name));
      if (std::ranges::contains(kVolatileFunctions, name)) facts_.untracked.insert(name + "()");
      uses_json_ |= name.contains("json");
      // In "t.name.upper()" the column parses as the function's schema.
      for (const char* key : {"catalog", "schema"}) {
        if (node.contains(key)) facts_.names.insert(lower(node.value(key, "")));
      }
      if (node.contains("schema")) last_parts_.insert(lower(node.value("schema", "")));
    }
  }

  void note_clock(const std::string& call, ClockUse use) {
    if (use == ClockUse::None) return;
    facts_.untracked.insert(call);
    facts_.clock = std::max(facts_.clock, use);
  }

  void note_file(const std::string& name) {
    const bool is_listable = !name.contains("://") || name.starts_with("s3://") ||
                             name.starts_with("gs://") || name.starts_with("file://");
    (is_listable ? facts_.files : facts_.unversioned).insert(name);
  }

  void note_table_function(const std::string& name, const Json& arguments) {
    facts_.untracked.insert(name + "()");
    facts_.reads_any_column = hides_tables_ = true;
    const auto starts_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
    Strings files;
    if (std::ranges::none_of(kFileFunctionPrefixes, starts_name) || arguments.empty() ||
        !collect_strings(arguments.front(), files))
      facts_.unversioned.insert(name + "()");
    for (const std::string& file : files) note_file(file);
  }

  void note_source(const Json& node) {
    for (const char* key : {"column_name_alias", "aliases"}) {
      for (const Json& name : member(node, key)) {
        if (name.is_string()) aliases_.insert(lower(name.get<std::string>()));
      }
    }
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
        note_table_function(name, member(node.at("function"), "children"));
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
      note_file(parts.back());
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
  std::set<std::string> aliases_;  // Of columns.
  bool uses_json_ = false;
};

}  // namespace

ClockUse clock_use_of(std::string_view name) {
  const std::string plain = replace_all(name, "_", "");
  if (std::ranges::contains(kDayFunctions, plain)) return ClockUse::Day;
  return std::ranges::contains(kInstantFunctions, plain) ? ClockUse::Instant : ClockUse::None;
}

QueryFacts analyse(const SyntaxTree& tree) { return Analyser().run(tree); }

}  // namespace reble
