create macro euros(cents) as (cents * 0.01)::decimal(12, 2);

create macro with_vat(net) as (net * (1 + getvariable('vat')))::decimal(12, 2);
