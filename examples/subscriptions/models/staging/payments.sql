-- kind: inline
-- key: payment_id
select id as payment_id, account_id, paid_on, status, euros(amount_cents) as amount
from raw.payments
