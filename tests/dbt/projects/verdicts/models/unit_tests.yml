unit_tests:
  - name: dict_rows
    model: payments
    given:
      - input: source('raw', 'payments')
        rows: [{id: 1, amount: 5}, {id: 2}]
    expect:
      rows: [{id: 2, amount: null}, {id: 1, amount: 5}]
  - name: csv_rows
    model: charged
    given:
      - input: ref('payments')
        format: csv
        fixture: two_payments
    expect:
      format: csv
      rows: |
        id,amount
        1,11
        2,
  - name: sql_rows
    model: balances
    given:
      - input: ref('settled')
        format: sql
        rows: select 1 as account_id, 2 as amount union all select 1, 3
    expect:
      format: sql
      rows: select 1 as account_id, 5 as balance
  - name: overridden
    model: charged
    overrides:
      vars: {fee: 10}
      macros: {channel: post}
      env_vars: {VERDICTS_ZONE: south}
    given:
      - {input: "ref('payments')", rows: [{amount: 1}]}
    expect:
      rows: [{amount: 11, channel: post, zone: south}]
  - name: first_build
    model: arrivals
    overrides:
      macros: {is_incremental: false}
    given:
      - {input: "source('raw', 'accounts')", rows: [{id: 1}, {id: 2}]}
    expect:
      rows: [{id: 1}, {id: 2}]
  - name: later_build
    model: arrivals
    overrides:
      macros: {is_incremental: true}
    given:
      - {input: "source('raw', 'accounts')", rows: [{id: 1}, {id: 2}]}
      - {input: this, rows: [{id: 1}]}
    expect:
      rows: [{id: 2}]
  - name: no_rows
    model: charged
    given:
      - {input: "ref('payments')", rows: []}
    expect:
      rows: []
  - name: wrong_sum
    model: charged
    given:
      - {input: "ref('payments')", rows: [{amount: 1}]}
    expect:
      rows: [{amount: 3}]
