name: shop
profile: shop
vars:
  large_order: 20
  ledger:
    currency: EUR
dispatch:
  - macro_namespace: ledger
    search_order: [shop, ledger]
models:
  shop:
    +materialized: table
    staging:
      +materialized: view
      +schema: staging
    marts:
      +tags: [daily]
  ledger:
    +schema: finance
