#pragma once

#include <array>

namespace reble::test {

// Over sales(id, day, shop, amount), online (the same) and shops(shop, city), with sales changing.
struct Shape {
  const char* key;
  const char* sql;
  const char* keyless = nullptr;  // What is computed over all rows, if anything.
};

inline constexpr auto kShapes = std::to_array<Shape>({
    {"id", "select id, amount * 2 as twice from sales where amount > 1"},
    {"id",
     "with s as (from sales) select * exclude (day) from (from s) where shop in (select shop from "
     "shops)"},
    {"id", "from sales union all from online union all select -1, 0, 0, 0"},
    {"id",
     "select id, city from (from sales union all by name from online) join shops using (shop)"},
    {"id", "select s.id, p.city from sales s left join shops p on s.shop = p.shop"},
    {"id", "select id from shops right join sales using (shop) anti join online using (id)"},
    {"id, n", "select id, unnest([1, 2]) as n, (select max(city) from shops) as city from sales"},
    {"shop", "select shop from sales union select shop from online union select 77"},
    {"day, shop", "select distinct day, shop from sales"},
    {"day",
     "select day, sum(amount) as total, count(distinct shop) as shops from sales group by 1"},
    {"week", "select day // 7 as week, median(amount) as middle from sales group by all"},
    {"day",
     "select day, count(*) as n from sales group by day having count(*) = 2 or sum(amount) > 9"},
    {"city",
     "select city, max(amount) as most from sales left join shops using (shop) group by city"},
    {"day, shop",
     "with d as (select day, shop, sum(amount) as t from sales group by all) "
     "select d.*, city from d join shops using (shop) where t > 5"},
    {"day, shop",
     "select day, shop, sum(sum(amount)) over (partition by shop order by day) as run from sales "
     "group by day, shop"},
    {"id",
     "select id, day, amount - lag(amount) over w as step from sales window w as (partition by day "
     "order by id)"},
    {"shop",
     "select * from sales qualify row_number() over (partition by shop order by id desc) = 1"},
    {"shop",
     "select shop, id from (select *, rank() over (partition by shop order by id) as r from sales) "
     "where r = 2"},
    {"day", "select distinct on (day) day, id from sales order by day, amount desc, id"},
    {"day",
     "select day, max(t) as most from (select day, shop, sum(amount) as t from sales group by all) "
     "group by day"},

    {"id", "select id, sum(amount) over (partition by day) as t from sales"},
    {"id", "select id, shop as day, sum(amount) over (partition by day) as t from sales"},
    {"id",
     "select * replace (id as day) from sales qualify rank() over (partition by day order by id) = "
     "1"},
    {"t", "select distinct t from (select day, sum(amount) as t from sales group by day)"},
    {"a, b", "select a.id as a, b.id as b from sales a join sales b using (day)"},
    {"shop, id", "select shop, id from shops left join sales using (shop)"},
    {"shop", "select shop from shops except select shop from sales"},
    {"day",
     "select day, city from (select day, count(*) as n from sales group by day) join shops on n = "
     "shop"},

    {"n", "select wavg(amount, id) as n from sales", "an aggregate has no key"},
    {"id", "select id, rank() over (order by amount) as r from sales", "a window has no key"},
    {"id", "select id from sales where amount > (select median(amount) from sales)", "has no key"},
});

}  // namespace reble::test
