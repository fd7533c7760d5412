sources:
  - name: raw
    tables: [{name: plans}]
