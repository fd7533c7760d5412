#include "query/query_facts.h"

#include <algorithm>
#include <array>

#include "query/asof_guards.h"
#include "query/expressions.h"
#include "query/fingerprint.h"
#include "query/fixed_clock.h"
#include "query/print.h"
#include "query/table_filters.h"
#include "query/trees.h"
#include "query/walk.h"
#include "storage/store_kind.h"

namespace reble::syntax {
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
constexpr auto kPureTableFunctions = std::to_array<std::string_view>(
    {"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"});

// Whether the argument is a string or a list of strings, which are then added.
bool collect_strings(const Expr& argument, Strings& strings) {
  if (calls(argument, {"list_value"}))
    return std::ranges::all_of(as<Call>(argument)->arguments, [&](const Ref<Expr>& item) {
      return collect_strings(*item, strings);
    });
  const std::string* text = text_of(argument);
  if (text) strings.push_back(*text);
  return text != nullptr;
}

// The star of "EXISTS (SELECT * FROM … WHERE …)".
const Expr* idle_star(const Expr& node) {
  const auto* subquery = as<Subquery>(node);
  if (subquery == nullptr || subquery->kind != Subquery::Kind::Exists) return nullptr;
  const auto* select = as<Select>(*subquery->query);
  if (select == nullptr) return nullptr;
  Select plain = all_from(select->from);
  plain.where = select->where;
  return *subquery->query == as_query(std::move(plain)) ? select->items.front().get() : nullptr;
}

class Analyser : Walk {
 public:
  QueryFacts run(const SyntaxTree& tree) {
    query(*tree.root);
    facts_.columns_vary = tree.columns_vary;
    const NamesInUse in_use = names_in_use(*tree.root);
    facts_.shape = shape_hash(tree, in_use);
    facts_.names_suffice = !facts_.reads_any_column;
    if (!facts_.names_suffice) facts_.names.clear();
    facts_.reads_any_column |= !idle_stars_.empty();
    // "SELECT t FROM t" reads the whole row as a struct.
    for (const std::string& name : last_parts_)
      facts_.reads_any_column |= in_use.qualifiers.contains(name);
    for (const auto& [alias, table] : aliases_) {
      if (last_parts_.contains(alias)) facts_.whole_tables.insert(table);
    }
    if (has_asof_join_ && !tree.columns_vary) facts_.guarded = to_sql(with_asof_guards(*tree.root));
    std::erase_if(facts_.filters, [&](const auto& entry) {
      return hides_tables_ || read_whole_.contains(entry.first);
    });
    return facts_;
  }

 private:
  void query(const Query& node) override {
    facts_.minds_order |= minds_order(node);
    if (const auto* select = as<Select>(node)) {
      note_sample(select->sample);
      filters_.merge(filters_of_select(*select));
    }
    descend(node);
  }

  void source(const Source& node) override {
    facts_.minds_order |= minds_order(node);
    note_sample(node.sample);
    if (const auto* joined = as<Join>(node)) {
      for (const std::string& name : joined->using_columns) facts_.names.insert(lower(name));
      facts_.reads_any_column |= joined->pairing == Join::Pairing::Natural;
      has_asof_join_ |= joined->pairing == Join::Pairing::AsOf;
    }
    facts_.reads_any_column |= is<Pivot>(node);
    if (named(node)) note_table(node);
    if (const auto* function = as<TableFunction>(node)) note_table_function(*function);
    descend(node);
  }

  void expression(const Expr& node) override {
    facts_.minds_order |= minds_order(node);
    if (const Expr* star = idle_star(node)) idle_stars_.insert(star);
    facts_.reads_any_column |=
        (is<Star>(node) && !idle_stars_.contains(&node)) || is<PositionRef>(node);
    if (is<ColumnRef>(node)) note_column(column_parts(node));
    if (const Call* call = call_of(node)) note_call(*call);
    descend(node);
  }

  void note_column(const Strings& parts) {
    facts_.names.insert_range(parts);
    const std::string& name = parts.back();
    last_parts_.insert(name);
    if (std::ranges::contains(kClockKeywords, name)) note_clock(name, clock_use_of(name));
  }

  void note_call(const Call& call) {
    const std::string name = lower(call.function.name);
    const bool age_until_now = name == "age" && call.arguments.size() == 1;
    note_clock(name + "()", age_until_now ? ClockUse::Instant : clock_use_of(name));
    if (std::ranges::contains(kVolatileFunctions, name)) facts_.untracked.insert(name + "()");
    // In "t.name.upper()" the column parses as the function's schema.
    if (!call.function.catalog.empty()) facts_.names.insert(lower(call.function.catalog));
    if (call.function.schema.empty()) return;
    facts_.names.insert(lower(call.function.schema));
    last_parts_.insert(lower(call.function.schema));
  }

  void note_sample(const std::optional<Sample>& sample) {
    if (sample && !sample->seed) facts_.untracked.insert("SAMPLE");
  }

  void note_clock(const std::string& call, ClockUse use) {
    if (use == ClockUse::None) return;
    facts_.untracked.insert(call);
    facts_.clock = std::max(facts_.clock, use);
  }

  void note_file(const std::string& name) {
    const bool is_listable =
        !name.contains("://") || ObjectPath::parse(name) || name.starts_with("file://");
    (is_listable ? facts_.files : facts_.unversioned).insert(name);
  }

  void note_table_function(const TableFunction& function) {
    const auto* call = as<Call>(*function.call);
    const std::string name = call ? lower(call->function.name) : "";
    if (std::ranges::contains(kPureTableFunctions, name)) return;
    facts_.reads_any_column = hides_tables_ = true;
    for (const Ref<Source>& table : function.quoted_tables) note_table(*table);
    if (name == "query_table") return;
    facts_.untracked.insert(name + "()");
    const auto starts_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
    Strings files;
    if (!call || std::ranges::none_of(kFileFunctionPrefixes, starts_name) ||
        call->arguments.empty() || !collect_strings(*call->arguments.front(), files))
      facts_.unversioned.insert(name + "()");
    for (const std::string& file : files) note_file(file);
  }

  void note_table(const Source& node) {
    facts_.reads_any_column |= !node.column_aliases.empty();
    if (is<CteRef>(node)) return;
    Strings parts = named(node)->name.parts();
    note_filter(node, lower(parts.back()));
    aliases_.emplace(name_of(node), lower(parts.back()));
    if (is<FileScan>(node)) {
      facts_.untracked.insert("the file " + parts.back());
      note_file(parts.back());
    } else if (!std::ranges::contains(facts_.tables, parts)) {
      facts_.tables.push_back(std::move(parts));
    }
  }

  // A table that is read in several places needs the rows that any of them needs.
  void note_filter(const Source& node, const std::string& table) {
    const auto filter = filters_.find(&node);
    if (filter == filters_.end()) {
      read_whole_.insert(table);
    } else {
      facts_.filters.try_emplace(table, Filter{.op = Filter::Op::Any})
          .first->second.parts.push_back(filter->second);
    }
  }

  QueryFacts facts_;
  std::map<const Source*, Filter> filters_;
  std::set<std::string> read_whole_;
  bool hides_tables_ = false;  // A table function may read any table by a name in a string.
  std::set<std::string> last_parts_;
  std::set<std::pair<std::string, std::string>> aliases_;  // Each with its table.
  std::set<const Expr*> idle_stars_;
  bool has_asof_join_ = false;
};

}  // namespace
}  // namespace reble::syntax

namespace reble {

ClockUse clock_use_of(std::string_view name) {
  const std::string plain = replace_all(name, "_", "");
  if (std::ranges::contains(syntax::kDayFunctions, plain)) return ClockUse::Day;
  return std::ranges::contains(syntax::kInstantFunctions, plain) ? ClockUse::Instant
                                                                 : ClockUse::None;
}

QueryFacts analyse(const SyntaxTree& tree) { return syntax::Analyser().run(tree); }

}  // namespace reble
