-- description: Every payment, in its latest state. The source keeps only the recent ones.
-- kind: merge
-- key: payment_id
-- check: amount > 0
select payment_id, account_id, paid_on, status, amount from stg.payments
