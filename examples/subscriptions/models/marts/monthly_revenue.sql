-- description: What was paid in each month. Only the last two months follow late changes.
-- description(gross): In euros, with VAT.
-- tags: finance
-- kind: by_time
-- time: month(month)
-- start: 2025-01
-- lookback: 1
-- key: month
select date_trunc('month', paid_on)::date as month, count(*) as payments, with_vat(sum(amount)) as gross
from ledger
where status = 'paid' and paid_on >= getvariable('start') and paid_on < getvariable('end')
group by all
