"""The models, in groups of eight around one input table, in a form that is neither project's."""

import re
from dataclasses import dataclass, replace

GROUP = 8
LOOKBACK_DAYS = 2
SPACE = "analytics"


@dataclass(frozen=True)
class Model:
    """In `template`, <a.b> is a table, $n the number that edits change, and $status a column."""

    name: str
    template: str
    kind: str = "table"
    key: str = ""
    number: int = 2
    status_column: str = "status"

    @property
    def inputs(self) -> list[str]:
        return re.findall(r"<(\w+\.\w+)>", self.template)

    @property
    def is_editable(self) -> bool:
        return "$n" in self.template

    @property
    def reads_date(self) -> bool:
        return "current_date" in self.template

    def query(self, table: str = r"\1.\2") -> str:
        """`table` spells an input, from its namespace and its name."""
        text = self.template.replace("$extra", ", true as extra" if self.number % 2 else "")
        text = text.replace("$n", str(self.number)).replace("$status", self.status_column)
        return re.sub(r"<(\w+)\.(\w+)>", table, text)

    def edited(self) -> "Model":
        return replace(self, number=self.number + 1)


def project_models(count: int, is_dbt: bool) -> dict[str, Model]:
    """By name, parents first."""
    groups = [_group(number, is_dbt) for number in range(count // GROUP)]
    return {model.name: model for group in groups for model in group}


def _group(n: int, is_dbt: bool) -> list[Model]:
    raw, clean = f"<raw.orders_{n}>", f"<stg.clean_{n}>"
    totals = (
        "select r.name, count(*) as orders, (sum(o.amount) * $n)::bigint as total$extra\n"
        f"from {clean} o left join <raw.regions> r on r.id = o.region group by r.name"
    )
    summary = (
        "select t.name, t.total, l.deliveries + $n as deliveries$extra\n"
        f"from <marts.totals_{n}> t, (select count(*) as deliveries from <{SPACE}.ledger_{n}>) l"
    )
    return [
        Model(
            f"stg.clean_{n}",
            "select id, region, amount + $n as amount, $status as status, day\n"
            f"from {raw} where $status != 'void'",
            key="id",
        ),
        Model(f"{SPACE}.history_{n}", f"select id, amount, status from {clean}", "history", "id"),
        Model(f"{SPACE}.latest_{n}", f"select id, region, amount from {clean}", "merge", "id"),
        # A step that is taken twice, or not at all, shows in this one.
        Model(
            f"{SPACE}.ledger_{n}",
            f"select max(id) as last_id, sum(amount)::bigint as total from {raw}",
            "append",
        ),
        Model(f"marts.totals_{n}", totals),
        Model(f"marts.summary_{n}", summary),
        *(_daily_models(clean, is_dbt) if n == 0 else _other_models(n, clean)),
    ]


def _daily_models(clean: str, is_dbt: bool) -> list[Model]:
    """They go by the date, which makes work for every night, so only the first group has them."""
    daily = f"select day, region, sum(amount)::bigint as total from {clean}\n"
    if is_dbt:
        daily += f"where day >= current_date - {LOOKBACK_DAYS} "
    recent = f"select id, amount * $n as amount$extra from {clean} where day > current_date - 4"
    return [
        Model(
            f"{SPACE}.daily_0",
            daily + "group by day, region",
            "delete+insert" if is_dbt else "by_time",
        ),
        Model("marts.recent_0", recent, key="id"),
    ]


def _other_models(n: int, clean: str) -> list[Model]:
    best = (
        f"select id, region, amount * $n as amount$extra from {clean}\n"
        "qualify row_number() over (partition by region order by amount, id) <= 2"
    )
    gone = (
        f"select distinct l.region, $n as edition$extra from <{SPACE}.latest_{n}> l\n"
        f"where not exists (select 1 from {clean} o where o.id = l.id)"
    )
    return [Model(f"marts.best_{n}", best, key="id"), Model(f"marts.gone_{n}", gone)]
