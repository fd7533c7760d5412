-- Staging, intermediate and mart models over TPC-H's tables. They are not TPC-H's queries.
-- Each "-- model:" line starts a model, and parents come first. Sums are of decimals or are cast,
-- so that every tool stores the same type and the order of the rows cannot change a value.

-- model: stg_regions
-- key: region_id
select r_regionkey as region_id, r_name as region_name
from region

-- model: stg_nations
-- key: nation_id
select n_nationkey as nation_id, n_regionkey as region_id, n_name as nation_name
from nation

-- model: stg_customers
-- key: customer_id
select c_custkey as customer_id, c_nationkey as nation_id, c_name as customer_name,
       lower(c_mktsegment) as segment, c_phone as phone, c_acctbal as balance
from customer

-- model: stg_suppliers
-- key: supplier_id
select s_suppkey as supplier_id, s_nationkey as nation_id, s_name as supplier_name,
       s_acctbal as balance
from supplier

-- model: stg_parts
-- key: part_id
select p_partkey as part_id, p_name as part_name, p_brand as brand,
       lower(split_part(p_type, ' ', 3)) as material, p_size as part_size,
       p_retailprice as list_price
from part

-- model: stg_offers
-- key: part_id, supplier_id
select ps_partkey as part_id, ps_suppkey as supplier_id, ps_availqty as in_stock,
       ps_supplycost as unit_cost
from partsupp

-- model: stg_orders
-- key: order_id
select o_orderkey as order_id, o_custkey as customer_id, o_orderdate as ordered_on,
       case o_orderstatus when 'F' then 'done' when 'O' then 'open' else 'partial' end as stage,
       o_orderpriority as priority, o_clerk as clerk, o_totalprice as order_total
from orders
where o_totalprice > 0

-- model: stg_lines
-- key: order_id, line_number
select l_orderkey as order_id, l_linenumber as line_number, l_partkey as part_id,
       l_suppkey as supplier_id, l_quantity::integer as quantity, l_discount as discount,
       (l_extendedprice * (1 - l_discount))::decimal(15, 2) as net,
       l_returnflag = 'R' as returned, l_shipdate as shipped_on, l_commitdate as promised_on,
       l_receiptdate as received_on, lower(l_shipmode) as carrier
from lineitem

-- model: dim_places
-- key: nation_id
select nation_id, nation_name, region_name
from stg_nations
join stg_regions using (region_id)

-- model: dim_customers
-- key: customer_id
select customer_id, customer_name, segment, balance, nation_name, region_name
from stg_customers
join dim_places using (nation_id)

-- model: dim_suppliers
-- key: supplier_id
select supplier_id, supplier_name, nation_name as supplier_nation, region_name as supplier_region
from stg_suppliers
join dim_places using (nation_id)

-- model: dim_parts
-- key: part_id
select part_id, brand, material, list_price, count(*) as offers, min(unit_cost) as best_cost,
       sum(in_stock)::bigint as in_stock
from stg_parts
join stg_offers using (part_id)
group by part_id, brand, material, list_price

-- model: fct_sales
-- key: order_id, line_number
select order_id, line_number, customer_id, part_id, supplier_id, ordered_on, quantity, net,
       (net - quantity * unit_cost)::decimal(15, 2) as margin, returned,
       (received_on - ordered_on)::integer as days_to_arrive
from stg_lines
join stg_orders using (order_id)
join stg_offers using (part_id, supplier_id)

-- model: fct_orders
-- key: order_id
select order_id, customer_id, ordered_on, count(*) as line_count,
       sum(net)::decimal(15, 2) as net, sum(margin)::decimal(15, 2) as margin,
       max(days_to_arrive) as days_to_arrive, bool_or(returned) as had_return
from fct_sales
group by order_id, customer_id, ordered_on

-- model: daily_revenue
-- key: ordered_on
select ordered_on, count(*) as order_count, sum(net) as net, sum(margin) as margin
from fct_orders
group by ordered_on

-- model: revenue_trend
-- key: ordered_on
select ordered_on, net,
       sum(net) over (order by ordered_on rows between 27 preceding and current row) as net_28_days
from daily_revenue

-- model: customer_value
-- key: customer_id
select customer_id, count(*) as order_count, sum(net) as net, min(ordered_on) as first_order_on,
       max(ordered_on) as last_order_on
from fct_orders
group by customer_id

-- model: customer_ranks
-- key: customer_id
select customer_id, nation_name, net,
       rank() over (partition by nation_name order by net desc) as rank_in_nation
from customer_value
join dim_customers using (customer_id)

-- model: customer_cohorts
-- key: cohort, order_year
select date_trunc('quarter', first_order_on)::date as cohort, year(ordered_on) as order_year,
       count(distinct customer_id) as buyers
from fct_orders
join customer_value using (customer_id)
group by 1, 2

-- model: segment_revenue
-- key: segment, region_name, order_year
select segment, region_name, year(ordered_on) as order_year, sum(net) as net,
       count(*) filter (where had_return) as orders_with_returns
from fct_orders
join dim_customers using (customer_id)
group by 1, 2, 3

-- model: part_sales
-- key: part_id
select part_id, sum(quantity)::bigint as units, sum(net) as net, sum(margin) as margin
from fct_sales
group by part_id

-- model: brand_margins
-- key: brand, material
select brand, material, sum(net) as net, sum(margin) as margin
from part_sales
join dim_parts using (part_id)
group by brand, material

-- model: overstocked_parts
-- key: part_id
select part_id, in_stock, units, ((in_stock - units) * best_cost)::decimal(18, 2) as tied_up
from dim_parts
join part_sales using (part_id)
where in_stock > 40 * units

-- model: supplier_scores
-- key: supplier_id
select supplier_id, supplier_name, count(*) as line_count, sum(margin) as margin,
       count(*) filter (where returned) as returned_lines, max(days_to_arrive) as slowest_days
from fct_sales
join dim_suppliers using (supplier_id)
group by supplier_id, supplier_name

-- model: trade_flows
-- key: supplier_region, region_name, order_year
select supplier_region, region_name, year(ordered_on) as order_year, sum(net) as net
from fct_sales
join dim_suppliers using (supplier_id)
join dim_customers using (customer_id)
group by 1, 2, 3

-- model: monthly_returns
-- key: order_month
select date_trunc('month', ordered_on)::date as order_month, count(*) as line_count,
       sum(net) as refunded
from fct_sales
where returned
group by 1

-- model: carrier_delays
-- key: carrier, shipped_year
select carrier, year(shipped_on) as shipped_year, count(*) as line_count,
       count(*) filter (where received_on > promised_on) as late_lines
from stg_lines
group by 1, 2

-- model: discount_bands
-- key: discount, bulk
select discount, quantity >= 25 as bulk, count(*) as line_count, sum(net) as net
from stg_lines
group by 1, 2

-- model: clerk_workload
-- key: clerk, order_year
select clerk, year(ordered_on) as order_year, count(*) as order_count, sum(order_total) as booked
from stg_orders
group by 1, 2

-- model: open_backlog
-- key: priority, stage
select priority, stage, count(*) as order_count, min(ordered_on) as oldest_on
from stg_orders
where stage <> 'done'
group by priority, stage
