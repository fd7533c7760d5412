shop:
  target: live
  outputs:
    live: {type: duckdb, path: shop.duckdb, schema: analytics}
