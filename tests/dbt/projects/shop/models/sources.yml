sources:
  - name: store
    schema: raw
    tables:
      - name: orders
        identifier: order_feed
      - name: customers
        columns:
          - {name: id, data_tests: [unique]}
