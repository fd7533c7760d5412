"""Changes that are run on a branch, for the tests of reports."""

from harness import Project

HOSTILE_VALUES = [
    "<script>document.title='ran'</script>",
    "<img src=http://127.0.0.1:9/x onerror=alert(1)>",
    "</td></table></svg></style><h1>x",
    "\"'><b>&amp;",
    "a|b",
    "a\\|b",
    "a\\\\|b",
    "ends in \\",
    "`",
    "``a` b",
    " padded ",
    "=1+1",
    "+1",
    "-1",
    "@user",
    "#1 :smile: www.example.invalid",
    "[a](http://127.0.0.1:9/) **b** $c$",
    "two\n\n# lines\r\n| x |",
    "\t=1",
    'a,"b"',
    "\u202eright to left",
]
HOSTILE_COLUMNS = ["<script>c</script>", "c|`\\", "=1+1", "@user\n# c"]
HOSTILE_TABLE = "<img src=x>|`@user"


def as_shown(text: str) -> str:
    """Reports spell out control characters."""
    return text.translate({9: "\\t", 10: "\\n", 13: "\\u000d", 0x202E: "\\u202e"})


def hostile_change(project: Project) -> None:
    """Every cell goes from 'plain' to a hostile value, and a warning quotes some of them."""
    project.append("raw", id=list(range(len(HOSTILE_VALUES))), text=HOSTILE_VALUES)

    def write(value: str) -> None:
        columns = ", ".join(f'{value} as "{name}"' for name in HOSTILE_COLUMNS)
        header = {"model": HOSTILE_TABLE, "key": "id", "warn check": "\"=1+1\" not like '<%' || ''"}
        project.model("hostile", f"select id, {columns} from raw", **header)

    write("'plain'")
    project.publish()
    write("text")
    project.reble("run")


def example_change(project: Project) -> None:
    """Refunds lose their amount, an input column is renamed, and a warning fails."""
    project.reble("init", "--example")
    project.model(
        "customer_visits",
        "select customer_id, max(ordered_on) as last_order from orders group by customer_id",
        key="customer_id",
    )
    project.publish()
    project.write(
        "migrations/0001_rename_cents.sql",
        "-- description: rename cents\n-- upgrade\n"
        "ALTER TABLE raw_orders RENAME COLUMN amount_cents TO cents;\n",
    )
    project.edit("orders", "amount_cents", "if(status = 'refunded', 0, cents)")
    project.edit(
        "orders",
        "select",
        "-- unique: order_id\n-- references: customer_id -> raw_customers\n"
        "-- warn check: amount > 0\nselect",
    )
    project.reble("run", "--change-set", "zero-refunds")
