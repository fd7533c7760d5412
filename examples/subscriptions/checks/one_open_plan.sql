select account_id from account_history where valid_to is null group by account_id having count(*) > 1
