models:
  - name: payments
    columns:
      - name: id
        data_tests:
          - unique
          - not_null
          - unique: {name: summed, config: {fail_calc: "coalesce(sum(n_records), 0)"}}
      - name: account_id
        data_tests:
          - relationships: {arguments: {to: "source('raw', 'accounts')", field: id}}
      - name: status
        data_tests:
          - accepted_values: {arguments: {values: [paid, open]}}
      - name: amount
        data_tests:
          - not_null: {name: only_warns, config: {severity: warn}}
          - not_null: {name: filtered, config: {where: "status = 'open'"}}
          - not_null: {name: under_both, config: {warn_if: "> 5", error_if: "> 9"}}
          - not_null: {name: between_both, config: {warn_if: "> 1", error_if: "> 9"}}
          - not_null: {name: over_both, config: {warn_if: "> 1", error_if: "> 2"}}
          - not_null: {name: warn_over_both, config: {severity: warn, error_if: "> 1"}}
          - not_null: {name: limited, config: {limit: 2}}
          - not_null: {name: switched_off, config: {enabled: false}}
          - ledger.at_least: {name: from_package, arguments: {floor: 0}}
  - name: settled
    columns:
      - name: amount
        data_tests: [{not_null: {name: on_ephemeral}}]
