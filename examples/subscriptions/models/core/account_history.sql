-- description: Each plan that an account has had. The source keeps only the present one.
-- kind: history
-- key: account_id
-- track: plan
-- references: plan -> plans(plan)
select account_id, plan, country from stg.accounts
