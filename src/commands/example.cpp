#include "commands/example.h"

#include <array>
#include <format>

namespace reble {
namespace {

constexpr int kCustomers = 12;

std::string customers() {
  constexpr std::array<std::string_view, 4> regions{"north", "south", "east", "west"};
  std::string csv = "customer_id,region\n";
  for (int id = 1; id <= kCustomers; ++id)
    csv += std::format("{},{}\n", id, regions[id % regions.size()]);
  return csv;
}

std::string orders(int first, int last) {
  std::string csv = "order_id,customer_id,ordered_on,status,amount_cents\n";
  for (int id = first; id <= last; ++id) {
    std::string_view status = id % 7 == 0 ? "refunded" : "paid";
    if (id % 23 == 0) status = "cancelled";
    csv += std::format("{},{},2025-03-{:02},{},{}\n", id, 1 + (id * 5 % kCustomers),
                       1 + ((id - 1) / 20), status, 500 + (id * 7919 % 9000));
  }
  return csv;
}

}  // namespace

Properties example_files() {
  return {{"data/customers.csv", customers()},
          {"data/orders.csv", orders(1, 200)},
          {"data/new_orders.csv", orders(201, 220)},
          {"models/orders.sql", R"(-- key: order_id
select
    order_id,
    customer_id,
    ordered_on,
    status,
    amount_cents * 0.01 as amount
from raw_orders
where status <> 'cancelled'
)"},
          {"models/daily_revenue.sql", R"(-- key: ordered_on
select ordered_on, count(*) as orders, sum(amount) as revenue
from orders
group by ordered_on
)"},
          {"models/region_revenue.sql", R"(-- key: region
select region, count(*) as orders, sum(amount) as revenue
from orders
join raw_customers using (customer_id)
group by region
)"}};
}

}  // namespace reble
