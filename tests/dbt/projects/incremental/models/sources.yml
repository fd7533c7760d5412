sources:
  - name: raw
    tables:
      - name: changes
      - name: growing
      - name: shrinking
      - name: events
        config: {event_time: happened_at}
