-- Three layers over the star schema of star.py. Parents come before their children.

-- model: stg_sales
select sale_id, order_id, sold_at, sold_at::date as sold_on, customer_id, product_id, store_id,
       lower(channel) as channel, status = 'returned' as is_returned, quantity,
       (quantity * unit_price)::decimal(12, 2) as gross,
       (quantity * unit_price * (1 - discount))::decimal(12, 2) as net
from sales
where status <> 'cancelled'

-- model: stg_customers
select customer_id, name, lower(email) as email, upper(country) as country, signed_up_on,
       case segment_code when 0 then 'consumer' when 1 then 'student' when 2 then 'family'
            when 3 then 'business' else 'public sector' end as segment
from customers

-- model: stg_products
select product_id, name, upper(category) as category, brand, unit_cost
from products

-- model: stg_stores
select store_id, name, upper(region) as region, square_metres
from stores

-- model: int_sales
select s.sale_id, s.order_id, s.sold_on, s.customer_id, s.product_id, s.store_id, s.channel,
       s.quantity, s.net, (s.net - s.quantity * p.unit_cost)::decimal(12, 2) as margin,
       coalesce(c.segment, 'guest') as segment, c.country, p.category, p.brand, t.region
from stg_sales s
join stg_products p on p.product_id = s.product_id
join stg_stores t on t.store_id = s.store_id
left join stg_customers c on c.customer_id = s.customer_id
where not s.is_returned

-- model: int_orders
select order_id, customer_id, store_id, channel, min(sold_on) as ordered_on, count(*) as lines,
       sum(quantity)::bigint as units, sum(net) as net
from stg_sales
group by order_id, customer_id, store_id, channel

-- model: int_returns
select s.sale_id, s.sold_on, s.customer_id, s.store_id, s.product_id, p.category, s.quantity, s.net
from stg_sales s
join stg_products p using (product_id)
where s.is_returned

-- model: int_customer_totals
select customer_id, count(*) as lines, sum(net) as net, min(sold_on) as first_sold_on,
       max(sold_on) as last_sold_on
from stg_sales
where customer_id is not null
group by customer_id

-- model: int_store_days
select store_id, sold_on, count(distinct order_id) as orders, sum(gross) as gross, sum(net) as net
from stg_sales
group by store_id, sold_on

-- model: int_product_months
select product_id, date_trunc('month', sold_on)::date as month, sum(quantity)::bigint as units,
       sum(net) as net
from stg_sales
where not is_returned
group by all

-- model: daily_revenue
select sold_on, count(*) as lines, sum(net) as net, sum(margin) as margin
from int_sales
group by sold_on

-- model: daily_segments
select sold_on, segment, sum(net) as net, sum(quantity)::bigint as units
from int_sales
group by sold_on, segment

-- model: daily_customers
select sold_on, channel, count(distinct customer_id) as customers
from int_sales
group by sold_on, channel

-- model: monthly_categories
select date_trunc('month', sold_on)::date as month, category, sum(net) as net,
       sum(margin) as margin, sum(margin) / sum(net) as margin_rate
from int_sales
group by all

-- model: weekly_regions
select date_trunc('week', sold_on)::date as week, region, channel, sum(net) as net
from int_sales
group by all

-- model: brand_margins
select brand, count(*) as lines, sum(net) as net, sum(margin) as margin, avg(net) as mean_line
from int_sales
group by brand

-- model: country_rollup
select country, segment, grouping(country, segment) as level, sum(net) as net
from int_sales
group by rollup (country, segment)

-- model: sales_at_a_loss
select sale_id, sold_on, product_id, store_id, net, margin
from int_sales
where margin < -300

-- model: daily_baskets
select ordered_on, channel, count(*) as orders, avg(net) as mean_net, avg(lines) as mean_lines,
       max(net) as largest
from int_orders
group by ordered_on, channel

-- model: large_orders
select o.order_id, o.ordered_on, o.net, c.name, c.email, c.segment
from int_orders o
join stg_customers c using (customer_id)
where o.net > 1800

-- model: monthly_cohorts
select year(c.signed_up_on) as cohort, date_trunc('month', o.ordered_on)::date as month,
       count(*) as orders, sum(o.net) as net
from int_orders o
join stg_customers c using (customer_id)
group by all

-- model: latest_orders
select customer_id, order_id, ordered_on, net
from int_orders
where customer_id is not null
qualify row_number() over (partition by customer_id order by ordered_on desc, order_id desc) = 1

-- model: dim_customers
select c.customer_id, c.name, c.segment, c.country, coalesce(t.net, 0) as lifetime_value,
       t.first_sold_on, t.last_sold_on
from stg_customers c
left join int_customer_totals t using (customer_id)

-- model: top_customers
select c.customer_id, c.name, c.segment, t.net
from int_customer_totals t
join stg_customers c using (customer_id)
order by t.net desc, c.customer_id
limit 100

-- model: customers_without_orders
select customer_id, email, segment
from stg_customers c
where not exists (select 1 from int_orders o where o.customer_id = c.customer_id)

-- model: store_trends
select store_id, sold_on, net,
       sum(net) over (partition by store_id order by sold_on rows 6 preceding) as net_of_7_days
from int_store_days

-- model: store_months
select t.store_id, t.name, t.region, date_trunc('month', d.sold_on)::date as month,
       sum(d.orders)::bigint as orders, sum(d.net) / t.square_metres as net_per_square_metre
from int_store_days d
join stg_stores t using (store_id)
group by t.store_id, t.name, t.region, t.square_metres, month

-- model: bestsellers
select m.month, p.category, p.name, m.net,
       rank() over (partition by m.month, p.category order by m.net desc) as place
from int_product_months m
join stg_products p using (product_id)
qualify place <= 10

-- model: monthly_returns
select date_trunc('month', sold_on)::date as month, category, count(*) as lines, sum(net) as refunded
from int_returns
group by all

-- model: daily_ledger
select sold_on, 'sale' as entry, sum(net) as amount from int_sales group by sold_on
union all
select sold_on, 'refund', -sum(net) from int_returns group by sold_on
