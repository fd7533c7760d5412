-- description: What the present accounts pay for a month, by plan.
-- tags: finance
-- key: plan
select plan, count(*) as accounts, with_vat(sum(monthly_price)) as gross
from account_history
join plans using (plan)
where valid_to is null
group by plan
