select id, region, tier, seats, updated_at from {{ source('raw', 'plans') }}
