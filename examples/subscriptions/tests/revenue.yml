unit_tests:
  - name: only_the_present_plan_counts
    model: recurring_revenue
    overrides:
      vars: {vat: 0.1}
    given:
      - input: account_history
        rows:
          - {plan: team, valid_to: 2025-02-01 00:00:00}
          - {plan: business}
      - input: plans
        format: csv
        rows: |
          plan,monthly_price
          team,10
          business,100
    expect:
      rows:
        - {plan: business, accounts: 1, gross: 110}

  - name: a_refund_is_logged_once
    model: refund_log
    given:
      - input: stg.payments
        rows:
          - {payment_id: 1, status: refunded}
          - {payment_id: 2, status: refunded}
          - {payment_id: 3, status: paid}
      - input: this
        rows:
          - {payment_id: 1}
    expect:
      rows:
        - {payment_id: 2, seen_on: 2025-01-01}
