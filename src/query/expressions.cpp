#include "query/expressions.h"

#include <algorithm>
#include <set>

#include "query/walk.h"

namespace reble::syntax {
namespace {

// Asking DuckDB takes 70 ms, so a test checks this list against it instead.
constexpr std::string_view kAggregates =
    "any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null "
    "arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg "
    "bit_and bit_or bit_xor bitstring_agg bool_and bool_or combine_aggr corr count count_if "
    "count_star countif "
    "covar_pop covar_samp cume_dist decimal_average dense_rank entropy favg fill first first_value "
    "fsum geomean "
    "geometric_mean group_concat histogram histogram_exact json_group_array json_group_object "
    "json_group_structure kahan_sum kurtosis kurtosis_pop lag last last_value lead list listagg "
    "lttb "
    "mad max max_by mean median min min_by mode nth_value ntile percent_rank percentile_cont "
    "percentile_disc product quantile quantile_cont quantile_disc rank rank_dense regr_avgx "
    "regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy "
    "reservoir_quantile row_number sem skewness stddev stddev_pop stddev_samp string_agg sum "
    "sum_no_overflow sumkahan var_pop var_samp variance variant_group_array variant_group_object "
    "wavg weighted_avg";

struct LowerColumns : Rewrite {
  void expression(Expr& node) override {
    auto* column = std::get_if<ColumnRef>(&node.node);
    if (column && column->parts.size() == 1) column->parts = column_parts(node);
    descend(node);
  }
};

}  // namespace

bool calls(const Expr& node, std::initializer_list<std::string_view> functions) {
  const auto* call = as<Call>(node);
  return call && std::ranges::contains(functions, lower(call->function.name));
}

const Call* call_of(const Expr& node) {
  const auto* window = as<Window>(node);
  return window ? &window->call : as<Call>(node);
}

bool is_aggregate_name(std::string_view function) {
  static const auto names =
      split(kAggregates, ' ') | std::ranges::to<std::set<std::string, std::less<>>>();
  return names.contains(function);
}

bool is_aggregate(const Expr& node) {
  const auto* call = as<Call>(node);
  return call && is_aggregate_name(lower(call->function.name));
}

bool is_window(const Expr& node) { return is<Window>(node); }

bool is_star(const Expr& node) { return is<Star>(node); }

bool is_unnest(const Expr& node) {
  return calls(node, {"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"});
}

bool minds_order(const Expr& node) {
  if (const auto* window = as<Window>(node)) {
    const Strings indifferent{"sum", "count", "count_star", "min", "max", "avg"};
    const bool ends_with_peers = window->frame.unit == Frame::Unit::Range &&
                                 window->frame.end.edge == Frame::Edge::CurrentRow;
    return window->order.empty() &&
           (!ends_with_peers ||
            !std::ranges::contains(indifferent, lower(window->call.function.name)));
  }
  return calls(node, {"any_value", "arbitrary", "array_agg", "first", "group_concat",
                      "json_group_array", "json_group_object", "last", "list", "listagg",
                      "string_agg", "variant_group_array", "variant_group_object"}) &&
         as<Call>(node)->order.empty();
}

bool minds_order(const Source& node) {
  const auto* join = as<Join>(node);
  return node.sample || (join && join->pairing == Join::Pairing::Positional);
}

bool minds_order(const Query& node) {
  const auto* select = as<Select>(node);
  const bool picks_rows = node.limit || (select && !select->distinct_on.empty());
  return (select && select->sample) || (picks_rows && node.order.empty());
}

const std::string* text_of(const Expr& node) {
  const auto* literal = as<Literal>(node);
  const auto* text = literal ? std::get_if<std::string>(&literal->value) : nullptr;
  return text && !text->empty() ? text : nullptr;
}

Strings column_parts(const Expr& node) {
  Strings parts;
  if (const auto* column = as<ColumnRef>(node)) {
    for (const std::string& part : column->parts) parts.push_back(lower(part));
  }
  return parts;
}

bool same_expression(const Expr& first, const Expr& second) {
  std::array bare{first, second};
  for (Expr& expression : bare) LowerColumns().expression(expression);
  return bare[0].node == bare[1].node;
}

const NamedSource* named(const Source& node) {
  if (const auto* scan = as<Scan>(node)) return scan;
  if (const auto* file = as<FileScan>(node)) return file;
  return as<CteRef>(node);
}

std::string name_of(const Expr& node) {
  const auto* column = as<ColumnRef>(node);
  return lower(node.alias.empty() && column ? column->parts.back() : node.alias);
}

std::string name_of(const Source& node) {
  const NamedSource* table = named(node);
  return lower(node.alias.empty() && table ? table->name.name : node.alias);
}

std::string spelling_of(const NamedSource& table) { return lower(join(table.name.parts(), ".")); }

}  // namespace reble::syntax
