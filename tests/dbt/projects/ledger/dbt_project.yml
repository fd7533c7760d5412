name: ledger
vars:
  currency: USD
