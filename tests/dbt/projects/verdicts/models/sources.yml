sources:
  - name: raw
    tables:
      - name: payments
        columns:
          - name: id
            data_tests: [{not_null: {name: source_ids}}]
      - name: accounts
      - name: fresh
        identifier: loads
        config:
          loaded_at_field: loaded_at
          freshness: {error_after: {count: 30, period: day}}
      - name: ageing
        identifier: loads
        config:
          loaded_at_field: loaded_at
          freshness: {warn_after: {count: 1, period: day}, error_after: {count: 30, period: day}}
      - name: stale
        identifier: loads
        config:
          loaded_at_field: loaded_at
          freshness: {error_after: {count: 7, period: day}, filter: "feed = 'slow'"}
