-- kind: inline
-- key: account_id
-- unique: account_id
select id as account_id, lower(trim(plan)) as plan, upper(country) as country
from raw.accounts
