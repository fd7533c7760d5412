version: 1
warehouse:
  catalog:
    type: sql
    uri: sqlite:///catalog.db
    warehouse: warehouse
  namespace: analytics
branching:
  git_sync: false
namespaces:
  staging: stg
  core: core
  marts: marts
variables:
  vat: 0.2
seeds:
  namespace: ref
  tables:
    plans:
      key: plan
      description: What each plan costs for a month, before tax.
      columns:
        monthly_price: decimal(9, 2)
freshness:
  raw.payments: {warn: 26h, error: 7 days}
