#include "unit_tests/sample.h"

#include <array>
#include <format>
#include <ranges>

#include "build/memory/columns.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"
#include "query/query_lineage.h"

// The largest input leads, and each input that is joined to it follows, with the rows that match.
// A pool of each is copied once. The leader's pool is then halved for as long as its rows still
// change the query's result.
namespace reble {
namespace {

constexpr int64_t kSampleSize = 5;
// As for HAVING count(*) > 20, where fewer rows give nothing.
constexpr int64_t kLargestSample = 100;
constexpr int64_t kPartnersOfRow = 3;
constexpr auto kPoolSizes = std::to_array<int64_t>({1'000, 500'000});

struct Pool {
  TableName table;
  std::vector<Strings> spellings;
  Fields columns;
  int64_t bytes = 0;
  std::string source, pool, chosen;  // Names in the session.
  std::string whole_row;  // SQL for all its columns, with NULL for those that are not read.
  bool leads = false;
  int64_t first = 0;  // A leader's choice of its pool's rows.
  int64_t count = kSampleSize;
};

class Sampler {
 public:
  Sampler(const BuildSite& site, const BranchView& view, const Model& model)
      : model_(model), session_(site.engine, site.warehouse.storage) {
    std::map<std::string, QueryLineage> traced;
    for (const auto& [spelling, table] : model.inputs) {
      const TableState state = view.read(table);
      if (!state.table || (site.project().find(table) != nullptr && state.snapshot() == nullptr))
        throw Error(std::format("{} reads {}, which does not exist yet", model.name, table.text()),
                    "a test is recorded from real rows, so load or run that first");
      auto pool = std::ranges::find(pools_, table, &Pool::table);
      if (pool == pools_.end()) {
        const std::string name = std::format("__reble_{}_", pools_.size());
        const int64_t bytes =
            session_.bind_table({name + "source"}, state, model.facts.filter_for(spelling));
        pool = pools_.insert(pool, {table,
                                    {},
                                    state.schema().fields,
                                    bytes,
                                    name + "source",
                                    name + "pool",
                                    name + "chosen"});
      }
      pool->spellings.push_back(spelling);
      for (const Field& column : pool->columns)
        traced[lower(join(spelling, "."))].columns.push_back({column.name, {{table, column.name}}});
    }
    keep_what_is_read(
        trace_query(parse_query(site.engine, model.query.sql, model.query.origin), traced));
    put_in_order();
  }

  DuckDbSession& session() { return session_; }

  std::vector<InputSample> take() {
    for (const int64_t size : kPoolSizes) {
      const bool has_more = fill_pools(size);
      bool all_count = true;
      for (Pool& pool : pools_) all_count &= !pool.leads || narrow(pool);
      if (all_count || !has_more) break;
    }
    choose();
    std::vector<InputSample> samples;
    for (const Pool& pool : pools_) {
      samples.push_back({pool.table, pool.columns,
                         session_.rows(std::format("SELECT {} FROM {} ORDER BY __reble_row",
                                                   items_of(pool), pool.chosen))});
    }
    return samples;
  }

 private:
  void keep_what_is_read(const QueryLineage& lineage) {
    std::set<ColumnName> read{std::from_range, lineage.shaping | std::views::keys};
    for (const TracedColumn& column : lineage.columns) read.insert_range(column.sources);
    for (const auto& [one, other] : lineage.matched) {
      if (read.contains(one) && read.contains(other)) matched_.insert({{one, other}, {other, one}});
    }
    for (Pool& pool : pools_) {
      Strings items;
      Fields kept;
      for (const Field& column : pool.columns) {
        items.push_back(sql::name(column.name));
        if (read.contains({pool.table, column.name}) &&
            duck::find_unreadable(column.type) == nullptr) {
          kept.push_back(column);
        } else {
          items.back() = sql::cast("NULL", column.type) + " AS " + items.back();
        }
      }
      pool.columns = kept;
      pool.whole_row = join(items);
    }
  }

  [[nodiscard]] bool are_joined(const Pool& one, const Pool& other) const {
    return !conditions(one, other).empty();
  }

  // Each follower comes after a pool that it is joined to.
  void put_in_order() {
    std::ranges::stable_sort(pools_, std::greater(), &Pool::bytes);
    for (auto next = pools_.begin(); next != pools_.end(); ++next) {
      const auto follower = std::find_if(next, pools_.end(), [&](const Pool& pool) {
        return std::any_of(pools_.begin(), next,
                           [&](const Pool& earlier) { return are_joined(pool, earlier); });
      });
      if (follower != pools_.end()) std::rotate(next, follower, follower + 1);
      next->leads = follower == pools_.end();
    }
  }

  // Between a row called own and one called other.
  [[nodiscard]] Strings conditions(const Pool& own, const Pool& other) const {
    Strings found;
    for (const auto& [left, right] : matched_) {
      const Field* one = left.table == own.table ? find_named(own.columns, left.column) : nullptr;
      const Field* two =
          right.table == other.table ? find_named(other.columns, right.column) : nullptr;
      if (one == nullptr || two == nullptr) continue;
      // Keys of unlike types, or that the query tidies before it compares them.
      const bool is_plain =
          one->type.kind == two->type.kind && one->type.kind != Kind::String && !one->type.nested();
      const auto key = [&](const char* row, const Field& column) {
        const std::string value = std::format("{}.{}", row, sql::name(column.name));
        return is_plain ? value : std::format("lower(trim(CAST({} AS VARCHAR)))", value);
      };
      found.push_back(key("own", *one) + " = " + key("other", *two));
    }
    return found;
  }

  // SQL for how well a row matches those of some pools. A key of several columns counts most when
  // it matches as a whole.
  [[nodiscard]] std::string score(const Pool& own, std::span<const Pool> others,
                                  std::string Pool::* rows) const {
    Strings terms{"0"};
    for (const Pool& other : others) {
      Strings tests = conditions(own, other);
      if (tests.size() > 1) tests.push_back(join(tests, " AND "));
      for (const std::string& test : tests)
        terms.push_back(
            std::format("(EXISTS (FROM {} AS other WHERE {}))::INTEGER", other.*rows, test));
    }
    return join(terms, " + ");
  }

  static std::string items_of(const Pool& pool) {
    Strings names;
    for (const Field& column : pool.columns) names.push_back(sql::name(column.name));
    return names.empty() ? "0 AS __reble_no_column" : join(names);
  }

  void store(const std::string& name, const std::string& select) {
    session_.rows(std::format("CREATE OR REPLACE TEMP TABLE {} AS {}", name, select));
  }

  [[nodiscard]] int64_t size_of(const std::string& name) {
    return session_.rows("SELECT count(*) FROM " + name)[0][0];
  }

  // Returns whether larger pools could have more.
  bool fill_pools(int64_t size) {
    bool has_more = false;
    for (const auto& [position, pool] : std::views::enumerate(pools_)) {
      const std::string matches = score(pool, std::span(pools_).first(position), &Pool::pool);
      store(pool.pool,
            std::format("SELECT {}, row_number() OVER () AS __reble_row FROM (FROM {} "
                        "AS own WHERE {} LIMIT {})",
                        items_of(pool), pool.source, pool.leads ? "true" : matches + " > 0",
                        pool.leads ? size : size * kPartnersOfRow));
      has_more |= size_of(pool.pool) >= size;
    }
    // A leader's rows that have partners come first.
    for (Pool& pool : pools_) {
      pool.first = 0;
      pool.count = kSampleSize;
      if (!pool.leads) continue;
      store(pool.pool,
            std::format(
                "SELECT * REPLACE (row_number() OVER (ORDER BY __reble_score DESC, "
                "__reble_row) AS __reble_row) FROM (SELECT *, {} AS __reble_score FROM {} AS own)",
                score(pool, pools_, &Pool::pool), pool.pool));
    }
    return has_more;
  }

  // The best partners, and one of each key before a second of any.
  [[nodiscard]] std::string partners(const Pool& pool, std::span<const Pool> others,
                                     int64_t limit) const {
    Strings keys;
    for (const ColumnName& key : matched_ | std::views::keys) {
      const auto is_partner = [&](const Pool& other) {
        return std::ranges::any_of(other.columns, [&](const Field& column) {
          return matched_.contains({key, {other.table, column.name}});
        });
      };
      if (key.table == pool.table && std::ranges::any_of(others, is_partner))
        keys.push_back(sql::name(key.column));
    }
    return std::format(
        "SELECT {0}, __reble_row FROM (SELECT {0}, __reble_row, {1} AS __reble_rank FROM {2} AS "
        "own) "
        "WHERE __reble_rank > 0 ORDER BY __reble_rank DESC, "
        "row_number() OVER (PARTITION BY {3} ORDER BY __reble_row), __reble_row LIMIT {4}",
        items_of(pool), score(pool, others, &Pool::chosen), pool.pool, join(keys), limit);
  }

  // Binds the model's inputs to the leaders' choices and their partners.
  void choose() {
    int64_t limit = 0;
    for (const auto& [position, pool] : std::views::enumerate(pools_)) {
      if (pool.leads) limit = pool.count * kPartnersOfRow;
      store(pool.chosen,
            pool.leads
                ? std::format("SELECT {}, __reble_row FROM {} WHERE __reble_row BETWEEN {} AND {}",
                              items_of(pool), pool.pool, pool.first + 1, pool.first + pool.count)
                : partners(pool, std::span(pools_).first(position), limit));
      if (are_joined(pool, pool))
        store(pool.chosen,
              std::format("FROM {} UNION ({})", pool.chosen, partners(pool, {&pool, 1}, limit)));
      for (const Strings& spelling : pool.spellings)
        session_.create_view(spelling,
                             std::format("SELECT {} FROM {}", pool.whole_row, pool.chosen));
    }
  }

  Json result_with(Pool& leader, int64_t first, int64_t count) {
    leader.first = first;
    leader.count = count;
    choose();
    const Relation result = session_.stage(model_.query);
    return session_.rows(std::format("SELECT count(*), bit_xor(hash({})) FROM {}",
                                     sql::numbered("c", result.columns.size()), result.from))[0];
  }

  // Returns whether the rows that it settles on change the result.
  bool narrow(Pool& leader) {
    const Json without = result_with(leader, 0, 0);
    const auto counts = [&](int64_t first, int64_t count) {
      return result_with(leader, first, count) != without;
    };
    if (counts(0, kSampleSize)) return true;
    int64_t first = 0;
    int64_t count = size_of(leader.pool);
    const bool any_counts = counts(first, count);
    while (any_counts && count > kSampleSize) {
      const int64_t half = (count + 1) / 2;
      if (!counts(first, half)) {
        if (!counts(first + count - half, half)) break;
        first += count - half;
      }
      count = half;
    }
    const bool is_found = any_counts && count <= kLargestSample;
    leader.first = is_found ? first : 0;
    leader.count = is_found ? count : kSampleSize;
    return is_found;
  }

  const Model& model_;
  DuckDbSession session_;
  std::vector<Pool> pools_;
  std::set<std::pair<ColumnName, ColumnName>> matched_;  // Each pair both ways round.
};

}  // namespace

std::vector<InputSample> sample_inputs(const BuildSite& site, const BranchView& view,
                                       const Model& model, TimeRange interval) {
  GivenTable own{model.own_spellings};
  if (!own.spellings.empty()) own.columns = InputCatalog(site, view).columns_of(model.table);
  Sampler sampler(site, view, model);
  bind_given(sampler.session(), own);
  if (model.time) set_interval(sampler.session(), model.time->unit, interval);
  return sampler.take();
}

}  // namespace reble
