packages:
  - local: ../ledger
