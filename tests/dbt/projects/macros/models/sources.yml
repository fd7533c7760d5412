sources:
  - name: raw
    tables: [{name: sales}, {name: returns}, {name: spans}]
