snapshots:
  - name: time_invalidate
    relation: ref('plans')
    config: {unique_key: id, strategy: timestamp, updated_at: updated_at, hard_deletes: invalidate}
  - name: time_new_record
    relation: ref('plans')
    config: {unique_key: id, strategy: timestamp, updated_at: updated_at, hard_deletes: new_record}
  - name: check_ignore
    relation: source('raw', 'plans')
    config: {unique_key: id, strategy: check, check_cols: [tier], hard_deletes: ignore}
  - name: check_new_record
    relation: ref('plans')
    config: {unique_key: id, strategy: check, check_cols: [tier, seats], hard_deletes: new_record}
  - name: check_with_time
    relation: ref('plans')
    config: {unique_key: id, strategy: check, check_cols: [seats], updated_at: updated_at}
  - name: composite
    relation: ref('plans')
    config: {unique_key: [id, region], strategy: check, check_cols: all, hard_deletes: invalidate}
  - name: open_ended
    relation: ref('plans')
    config:
      unique_key: id
      strategy: timestamp
      updated_at: updated_at
      dbt_valid_to_current: "'9999-12-31'::timestamp"
  - name: renamed
    relation: ref('plans')
    config:
      schema: audit
      unique_key: id
      strategy: timestamp
      updated_at: updated_at
      hard_deletes: new_record
      snapshot_meta_column_names:
        dbt_valid_from: since
        dbt_valid_to: until
        dbt_scd_id: version_id
        dbt_updated_at: seen_at
        dbt_is_deleted: is_gone
  - name: inherited_time
    relation: source('raw', 'plans')
    config: {tags: [inherited], unique_key: id, strategy: timestamp, updated_at: updated_at}
  - name: inherited_check
    relation: source('raw', 'plans')
    config: {tags: [inherited], unique_key: id, strategy: check, check_cols: [tier, seats]}
