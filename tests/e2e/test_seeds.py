"""CSV files under seeds/ are models."""

from datetime import date
from decimal import Decimal

import pytest

NIGHTLY = ("run", "--refresh", "--change-set", "local")
RATES = 'code,rate,note\nde,19,plain\nfr,20,"two\nlines"\n'
KEYED = "seeds: {tables: {rates: {key: code}}}\n"


@pytest.fixture
def taxed(project):
    """The seed rates -> highest, published."""
    project.configure(KEYED)
    project.write("seeds/rates.csv", RATES)
    project.model("highest", "select max(rate) as rate from rates")
    assert project.publish().results["rates"]["kind"] == "seed"
    return project


def test_an_edit_goes_through_the_whole_loop(taxed):
    taxed.write("seeds/rates.csv", RATES.replace("19", "21"))

    assert taxed.reble("status").data["edited"] == ["rates"]
    assert "rates" in taxed.reble(*NIGHTLY, code=4).error
    assert taxed.reble("run").ran == {"rates", "highest"}
    assert taxed.reble("diff").diffs["rates"]["columns_changed"] == {"rate": 1}
    assert taxed.values("highest") == [20]
    taxed.reble("promote")
    assert taxed.values("highest") == [21]
    assert taxed.reble("lineage", "highest.rate").data["edges"][0]["from"] == "rates"

    taxed.reble("revert", "--yes")
    assert taxed.rows("rates") == [("de", 19, "plain"), ("fr", 20, "two\nlines")]
    assert "reverted" in taxed.publish(code=4).error


@pytest.mark.parametrize(
    "saved",
    [
        RATES.replace("\n", "\r\n").encode("utf-8-sig"),
        RATES.replace("\n", "\r").encode(),
        RATES.rstrip().encode("utf-16"),
    ],
    ids=["crlf and bom", "cr", "utf-16"],
)
def test_saving_it_in_another_way_is_no_edit(taxed, saved):
    taxed.write("seeds/rates.csv", saved)
    before = taxed.fingerprint()

    assert taxed.publish().results == {}
    assert taxed.fingerprint() == before
    assert taxed.publish("--force").ran == {"rates", "highest"}
    assert taxed.rows("rates") == [("de", 19, "plain"), ("fr", 20, "two\nlines")]


def test_the_same_rows_in_other_words_build_no_reader(taxed):
    taxed.write("seeds/rates.csv", RATES.replace("plain", '"plain"'))

    assert taxed.publish().ran == {"rates"}


def test_a_seed_has_the_columns_and_rows_that_load_gives(project):
    files = {
        "a.csv": "Prices of March\n\nid;price;day;zip\n1;1,50;2031-03-01;01234\n;;;\n2;;;99\n",
        "b.tsv": "id\tname\n1\ta, b\n",
    }
    for name, text in files.items():
        project.reble("load", f"loaded_{name[0]}", project.write(f"seeds/{name}", text))
    project.write("seeds/~$a.csv", b"\xff")

    assert "keep_empty_rows: true" in project.publish().warning
    for name in "ab":
        assert project.columns(name) == project.columns(f"loaded_{name}")
        assert project.rows(name) == project.rows(f"loaded_{name}")
    assert project.rows("a")[0] == (1, 1.5, date(2031, 3, 1), "01234")


def test_settings_give_types_descriptions_a_folder_and_namespaces(project):
    project.configure("""namespaces: {tax: tax}
seeds:
  path: lookups
  namespace: ref
  tables:
    zips:
      description: Where we deliver.
      tags: [geo]
      columns:
        zip: {type: string, description: Five digits.}
        Fee: decimal(5, 2)
""")
    project.write("lookups/zips.csv", "zip,fee,n\n12345,1.5,1\n")
    project.write("lookups/tax/rates.csv", "rate\n19\n")

    assert project.publish("--models", "tag:geo").ran == {"ref.zips"}
    assert project.publish("--models", "lookups/tax/rates.csv").ran == {"tax.rates"}

    table = project.table("ref.zips")
    assert project.rows("ref.zips") == [("12345", Decimal("1.50"), 1)]
    assert table.properties["comment"] == "Where we deliver."
    assert table.schema().find_field("zip").doc == "Five digits."


@pytest.mark.parametrize(
    ("csv", "settings", "code", "message"),
    [
        (RATES + "it,22,a,b\n", "", 6, "seeds/rates.csv: line"),
        (RATES + "de,7,x\n", "key: code", 6, 'more than one row has code = "de"'),
        (RATES, "key: kode", 6, "no column kode, which is named in reble.yml:10"),
        (RATES, "columns: {note: long}", 6, "column note, row 1: plain is not exactly"),
        (RATES, "columns: {rate: wide}", 2, "reble.yml:10: seeds.tables.rates.columns.rate"),
        (RATES, "keys: code", 2, "seeds.tables.rates.keys is an unknown key"),
        (RATES, "}, ratse: {", 6, "seeds.tables.ratse names no seed"),
        ("", "", 6, "seeds/rates.csv"),
        (b"code\n\xe9\n", "", 6, "seeds/rates.csv: line 2"),
        ("code\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n", "", 6, "rates.csv:2: a merge conflict"),
        ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "", 6, "Git LFS pointer"),
        ("code\n" + "x\n" * (8 << 20), "", 6, "16 MiB at most"),
    ],
    ids=range(12),
)
def test_a_bad_seed_is_refused_before_any_write(taxed, csv, settings, code, message):
    taxed.reble("branch", "create", "fix")
    taxed.configure(f"seeds: {{tables: {{rates: {{{settings}}}}}}}\n")
    taxed.write("seeds/rates.csv", csv)
    before = taxed.fingerprint()

    assert message in taxed.reble("run", code=code).error
    assert taxed.fingerprint() == before


def test_a_seed_and_a_model_cannot_share_a_name(taxed):
    taxed.model("rates", "select 1")

    assert "models/rates.sql:1 and seeds/rates.csv:1" in taxed.reble("run", code=6).error


def test_the_hint_for_an_unclear_header_works(project):
    project.write("seeds/years.csv", "2030,2031\n1,2\n")

    assert "set header_line 1" in project.publish(code=6).error
    project.configure("seeds: {tables: {years: {header_line: 1}}}\n")
    project.publish()

    assert project.rows("years") == [(1, 2)]


def test_nobody_undoes_an_edit_that_they_have_not_seen(taxed):
    taxed.git_init()
    taxed.configure(KEYED, git_sync=True).commit()
    ben = taxed.clone("ben")
    taxed.write("seeds/rates.csv", RATES + "it,22,\n")
    assert "not committed" in taxed.reble("run", code=4).error
    taxed.commit()
    taxed.reble("run")

    assert "main has since replaced" in ben.reble("run", code=4).error
    ben.git("switch", "-c", "fix")
    ben.write("seeds/rates.csv", RATES.replace("19", "7"))
    ben.commit()
    ben.reble("run")
    assert "would erase it" in ben.reble("promote", code=4).error

    ben.git("pull", "--no-rebase", "origin", "main")
    ben.reble("run")
    ben.reble("promote")
    assert [row[1] for row in ben.rows("rates")] == [7, 20, 22]
