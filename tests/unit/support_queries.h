#pragma once

#include "base/text.h"

namespace reble::test {

// Queries with every kind of node, each after the start of the hash that version 1 of the stored
// formats has for it. Add lines, but never change a hash: users' tables hold such hashes.
inline constexpr std::string_view kStoredShapes = R"sql(
bf33b2366e3bb254 select 1, -1, 2147483648, -2147483648, 99999999999999999999, -99999999999999999999, 340282366920938463463374607431768211455
f8d554f0e983fbb9 select 1.5, -0.05, .5, 1., 007.50, 1234567890123456789012.5, 1e3, -2.5e-7, 1e999, -1e999, 1e22
5e52eeaec717209a select null, '', 'It''s', 'Größe "\', e'a\nb\t', true, false, date '2026-01-02', interval 3 day, interval (1.5) second, interval 2 millennia, interval '1 week', 'a\x00'::blob
8315f1b46e1b4e2b select Amount, O.Amount, O.Payload.Key, Payload.Key as "Odd ""name""", #1 from Shop.Raw.Orders O
6a791593b3a3dd76 select T.Key, j as t from T where j->>'Id' = 'x' and j->'A' is not null
3f880f3d4393f57a select T.Key, j as t from T
fb1490fa9eff324c select T.Key, (j::"JSON") as t from T
d6f85d60f6660e73 select $1, $2, (select $1)
8d26ca18d7ed734a select $low, $High
3cc50ff61083bda0 values (1, 'a'), (default, null)
8e389690d9021a08 from (values (1, 2), (3, 4)) V(A, B)
20d6d20a63779d04 select * from t
34c9c15d506d116a select T.* exclude (A) replace (B + 1 as B) rename (C as D) from T
332e3cacbd63b130 select * exclude (a, b, c, S.T.D, T.E) rename (T.F as G) from S.T
dbe2f537fc3945b7 select columns('^A'), min(columns(* exclude (A))), columns(c -> c like 'x%'), coalesce(*columns(*)), * like 'a%' from t
7c6eb05dd9117da9 select Upper(Name), Main.Lower(Name), T.Name.Trim(), f(A := 1, "b c" => 2), count(*), count(distinct A) from T
98d85c9ec92625e0 select string_agg(A, ',' order by B desc nulls first, C asc nulls last) filter (where D), sum(A) export_state from t
432634b9e4efe56a select list(A order by A), mode() within group (order by A), percentile_cont(0.5) within group (order by B) from t
239320b46a984909 select {'Id': A}, struct_pack(A, B := C), struct_insert(S, D), alias(A), row(A, B), [A, B], array[A], map {1: A} from T
e7703b038f582321 select a + b * c - d, (a + b) * c, a - (b - c), a / b // c % d, -a, - -a, (-1) ** 2, 2 ^ -a, a || b || c, ~a & b << 2, a! from t
99c88043bb584433 select a like b, a not ilike b, a like b escape '!', a glob b, a similar to b, a !~ b, a ^@ b, a <-> b, a at time zone 'UTC' from t
543916e0f9877f8d select a = b, a <> b, a < b, a > b, a <= b, a >= b, a is distinct from b, a is not distinct from b, (a = b) = (c < d) from t
dd74dfdd7037f9c9 select a is true, a is not false, a is null, (a is not null) is null, not a, not (a and (b or c) and d), a between b and c, a not between 1 and 2 from t
60268d5c90cb043a select a in (1, 2), a not in ('x'), a in l, coalesce(a, b), ifnull(a, b), nullif(a, b), try(a / b), if(a, b, c) from t
dc14befb42ef3fde select l[1], l[-1][2].Field, (s).a, l[1:2], l[:2], l[1:], l[:], l[1:5:2], l[1:-:2], (a + b)[1] from t
7fed7e31aed82528 select case when a then 1 when b then 2 end, case a when 1 then 'x' else 'y' end from t
7b9ddee9fbb9edda select a::int, try_cast(a as text), a::decimal(9, 2), a::timestamptz, a::timetz, a::timestamp_ns, a::double, a::uuid, a::bit, a::"null" from t
21ed42a0b7d73221 select a::int[], a::text[3], a::map(text, int[]), a::struct(X int, "y z" struct(w date)), a::union(N int, S text), a::variant from t
264570ff2d860b6b select a::Json, a::Shop.Money, a::Money(2, 'X'), a::Json[], a::enum('Low', 'High'), a::geometry, Geometry.Area from t
fd2ce22aef598d5f select a::varchar(3), a::decimal, a::decimal(5), a::float(3), date(a), cast(a as char(2)), decimal '1.5' from t
fa35ae02e69e4808 select a collate NoCase, (a || b) collate nocase.noaccent from t
e08401d213e42df2 select list_transform(L, X -> X + 1), list_reduce(L, (X, Y) -> X + Y), list_filter(L, lambda X: X > 1), list_transform(L, lambda X, I: X * I), [X for X in L if X > 0] from t
2b550fb2db3d04e0 select (select 1), exists (from u), a in (select b from u), a > any (from u), a <= all (from u), a = any (l), array(select b from u order by b) from t
d6d95c5ec3046177 select Row_Number() over (), rank() over w, dense_rank() over w, percent_rank() over w, cume_dist() over w, ntile(4) over w, fill(a) over w from t window w as (partition by K, L order by D desc)
37b5f993c5e1de49 select lag(a) over (), lead(a, 2) over (), lag(a, 2, 0 ignore nulls) over (), first(a) over (), last_value(a order by b) over (), nth_value(a, 2) over () from t
e40980a9b768ea8d select sum(distinct a) filter (where b) over (order by d rows between 2 preceding and 1 following exclude current row), sum(a) over (order by d range between interval 1 day preceding and unbounded following exclude ties) from t
0a5679f947489ab2 select sum(a) over (order by d groups between current row and 1 following exclude group), sum(a) over (rows unbounded preceding), sum(a) over (rows between unbounded preceding and unbounded following) from t
8d4a1af73769e3af from T as U(A, B) at (version => 3) tablesample 10%
5a09e9fc4ef1c588 from t tablesample bernoulli(2.5 percent) repeatable (0) using sample 5 rows (reservoir, 7)
fdc5bf2e327ce10a from 'Data/Sales.csv', "Other.parquet" O, read_csv(['A.csv', 'B.csv'], Header = true)
769a26e3b6508960 from Range(3) with ordinality R(N, I), unnest([N]) U, query_table('Raw.Orders') where Orders.Id > N
81e632992d7806fd from a join b on a.k = b.k left join c using (K, L) right join d on true full join e using (k) semi join f on x anti join g on y
c56f375d392535a9 from a natural join b natural left join c cross join d positional join e asof join f on a.t >= f.t asof left join g using (t)
32e052f8b8f8a0e7 from a, b join (c join d using (k)) on x, (e cross join f) J, lateral (select a.x) L(Y)
fed0188b918b7de9 from T pivot (Sum(A) as S, count(*) for K in ('X', 1 as One, null, -1.5, true, Bare) Year(D) in (2026) group by Z) P(C)
d809bba11c4086ca from t pivot (sum(a) for (k, l) in ((1, 'x'), (2, 'y')) m in Kinds)
69542131792ec930 from t pivot (sum(a) for k in ('2026-01-02'::date, '2026-01-02 03:04:05'::timestamp, '1 day'::interval, 1::tinyint, 1.5::float))
4784b6fa470cad8b from T unpivot include nulls ((V, W) for K in ((A, B) as First, (C, D))) U
dd7647dc950131dd unpivot T on A, B into name K value V
030456bafb36f226 pivot T on K in ('X', Y) using Sum(A) group by Z order by Z limit 3
7035ab7e960f373b describe select A from T
cff71bb2604c16f6 summarize T
713a84edfd9df4df from (describe t) where column_name = 'a'
b182d645b241309e show tables
cd586837445dad92 show all tables
8eaaceb4c3cf749a show tables from Lake.Raw
53fb82d85c3fb77d show databases
7478e41c68b0d184 select distinct A from T order by all desc limit 5 offset 2
72a244a0b8629b7d select distinct on (A, B) * from T order by A nulls last limit 10% offset 1
005262caa0d5f200 from t offset 3
8acf6eca821d2f25 select A, sum(B) from T where C group by A, 2 having count(*) > 1 qualify rank() over (order by A) = 1
e1d84c99c9d8095e select a, sum(b) from t group by all
403cda92240d2900 select count(*) from t group by ()
8f2f7b2ec7ada10f select a, b, grouping(a, b) from t group by rollup (a, b)
c45a25d79f86f6c1 select a from t group by c, cube (a, b)
10f130227d56886f select a from t group by grouping sets ((a), (b, c), ())
e02e54d18b847241 from a union from b
9c91a0e43f526549 from a union all from b union all from c union all from d union all from e union all from f union all from g order by 1 limit 2
4ae030bfa2fa51c9 from a union all by name from b union by name (from c limit 1) except all from d intersect from e except from f
0d2d77c8941fa969 with C(A) as (from C), D as materialized (from C), "E e" as not materialized (with C as (from D) from C) from D, "E e"
16feeac7ae560597 with recursive R(N) as (select 1 union all select N + 1 from R where N < 3), S as (select 1) from R, S
e94c07c058ee6ad3 with recursive R(K, V) using key (K) as materialized (select 1, 2 union select K, V + 1 from recurring.R where V < 3) from R
185f6c2b0e0949e9 pivot T on K using Sum(A)
)sql";

struct StoredShape {
  std::string hash;
  std::string sql;
};

inline std::vector<StoredShape> stored_shapes() {
  std::vector<StoredShape> shapes;
  for (const std::string& line : split_list(kStoredShapes, "\n"))
    shapes.emplace_back(line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1));
  return shapes;
}

}  // namespace reble::test
