models:
  - name: orders
    description: One row for each paid order.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: amount
        data_tests:
          - ledger.at_least: {arguments: {floor: 0}}
  - name: towns
    latest_version: 2
    versions: [{v: 1}, {v: 2}]
  - name: contracted
    config:
      contract: {enforced: true}
    columns:
      - name: order_id
        data_type: bigint
        constraints: [{type: not_null}, {type: primary_key}]
      - name: customer_id
        data_type: bigint
      - name: amount
        data_type: decimal(12, 2)
        constraints: [{type: check, expression: amount > 0}]
exposures:
  - name: sales_board
    type: dashboard
    owner: {name: Sales}
    depends_on: ["ref('orders')"]
