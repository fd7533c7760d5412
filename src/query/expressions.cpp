#include "query/expressions.h"

#include <algorithm>
#include <set>

namespace reble::syntax {
namespace {

// Asking DuckDB takes 70 ms, so a test checks this list against it instead.
constexpr std::string_view kAggregates =
    "any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null "
    "arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg "
    "bit_and bit_or bit_xor bitstring_agg bool_and bool_or corr count count_if count_star countif "
    "covar_pop covar_samp cume_dist dense_rank entropy favg fill first first_value fsum geomean "
    "geometric_mean group_concat histogram histogram_exact json_group_array json_group_object "
    "json_group_structure kahan_sum kurtosis kurtosis_pop lag last last_value lead list listagg "
    "mad max max_by mean median min min_by mode nth_value ntile percent_rank percentile_cont "
    "percentile_disc product quantile quantile_cont quantile_disc rank rank_dense regr_avgx "
    "regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy "
    "reservoir_quantile row_number sem skewness stddev stddev_pop stddev_samp string_agg sum "
    "sum_no_overflow sumkahan var_pop var_samp variance wavg weighted_avg";

bool calls(const Json& node, std::initializer_list<std::string_view> functions) {
  return member(node, "class") == "FUNCTION" &&
         std::ranges::contains(functions, lower(node.value("function_name", "")));
}

Json without_cosmetics(const Json& node) {
  if (!node.is_structured()) return node;
  Json bare = node;
  for (Json& child : bare) child = without_cosmetics(child);
  if (bare.is_object()) bare.erase("query_location");
  if (bare.contains("column_names") && bare["column_names"].size() == 1)
    bare["column_names"] = column_parts(node);
  return bare;
}

}  // namespace

bool is_query(const Json& node) {
  const Json& type = member(node, "type");
  return type.is_string() && type.get_ref<const std::string&>().ends_with("_NODE");
}

bool has(const Json& node, const std::function<bool(const Json&)>& test) {
  if (node.is_object() && test(node)) return true;
  return node.is_structured() && std::ranges::any_of(node, [&](const Json& child) {
           return !is_query(child) && has(child, test);
         });
}

bool is_aggregate_name(std::string_view function) {
  static const auto names =
      split(kAggregates, ' ') | std::ranges::to<std::set<std::string, std::less<>>>();
  return names.contains(function);
}

bool is_aggregate(const Json& node) {
  return member(node, "class") == "FUNCTION" &&
         is_aggregate_name(lower(node.value("function_name", "")));
}

bool is_window(const Json& node) { return member(node, "class") == "WINDOW"; }

bool is_unnest(const Json& node) {
  return calls(node, {"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"});
}

bool minds_order(const Json& node) {
  if (is_window(node)) {
    const Strings indifferent{"sum", "count", "count_star", "min", "max", "avg"};
    return !node.contains("orders") &&
           (member(node, "end") != "CURRENT_ROW_RANGE" ||
            !std::ranges::contains(indifferent, lower(node.value("function_name", ""))));
  }
  if (calls(node,
            {"any_value", "arbitrary", "array_agg", "first", "group_concat", "json_group_array",
             "json_group_object", "last", "list", "listagg", "string_agg"}))
    return !member(node, "order_bys").contains("orders");
  const Json& modifiers = member(node, "modifiers");
  const auto has_modifier = [&](const char* key) {
    return std::ranges::any_of(modifiers, [&](const Json& one) { return one.contains(key); });
  };
  return node.contains("sample") || member(node, "ref_type") == "POSITIONAL" ||
         (!has_modifier("orders") &&
          (has_modifier("limit") || has_modifier("offset") || has_modifier("distinct_on_targets")));
}

Strings column_parts(const Json& node) {
  Strings parts;
  for (const Json& part : member(node, "column_names"))
    parts.push_back(lower(part.get<std::string>()));
  return parts;
}

std::string alias_of(const Json& node) {
  return lower(optional_member<std::string>(node, "alias").value_or(""));
}

std::string name_of(const Json& node) {
  if (node.contains("alias")) return alias_of(node);
  if (const Strings parts = column_parts(node); !parts.empty()) return parts.back();
  return lower(optional_member<std::string>(node, "table_name").value_or(""));
}

bool same_expression(const Json& first, const Json& second) {
  std::array bare{without_cosmetics(first), without_cosmetics(second)};
  for (Json& expression : bare) expression.erase("alias");
  return bare[0] == bare[1];
}

std::string spelling_of(const Json& base_table) {
  Strings parts;
  for (const char* key : {"catalog_name", "schema_name", "table_name"}) {
    if (base_table.contains(key)) parts.push_back(base_table.at(key));
  }
  return lower(join(parts, "."));
}

}  // namespace reble::syntax
