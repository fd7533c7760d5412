#pragma once

#include <format>

#include "support_checkout.h"

namespace reble::test {

// An input, a model that reads it and a model that reads that one, all published on main:
// sales (1, 10), (2, 20) -> priced -> total (30).
class Shop : public testing::Test {
 protected:
  Shop() {
    lake.append("sales", "from (values (1, 10), (2, 20)) t(id, amount)");
    checkout.run("main");
  }

  // Builds both models on the branch "fix", where the total is then 60.
  void run_doubled_prices() {
    checkout.files["priced"] = "select id, amount * 2 as price from sales";
    checkout.run("fix");
  }

  void sell(int amount) { lake.append("sales", std::format("select 3, {}", amount)); }

  TestWarehouse lake;
  Checkout checkout{lake,
                    {{"priced", "select id, amount as price from sales"},
                     {"total", "select sum(price)::int as total from priced"}}};
};

}  // namespace reble::test
