-- description: Each refund, with the day on which it was first seen.
-- kind: append
-- clock: ignore
select payment_id, amount, current_date as seen_on
from stg.payments
where status = 'refunded' and payment_id not in (select payment_id from refund_log)
