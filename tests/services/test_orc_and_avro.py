"""Spark writes ORC and Avro files, and reble reads the same rows."""

import pytest
from engines import reble_rows

EVERY_TYPE = """
    select id, id % 2 = 0 as flag, cast(id as int) as small, cast(id / 4 as float) as single,
        if(id = 3, double('nan'), id / -3) as ratio, cast(id / 8 - 9 as decimal(9, 2)) as price,
        cast(id - 50 as decimal(38, 10)) * 1000000000000000000 as wide,
        date_add(date '1969-01-01', cast(id as int)) as day,
        timestamp_ntz '1969-12-31 23:59:58.123456' + make_dt_interval(0, 0, 0, id) as wall,
        timestamp '1600-03-01 01:02:03.000004' + make_dt_interval(id * 100) as instant,
        if(id % 5 = 0, null, repeat('Größe', cast(id % 7 as int))) as text, unhex(hex(id)) as bytes,
        if(id % 3 = 0, null, named_struct('a', nullif(id, 4), 'b', array(named_struct('c', 'x'))))
            as nest,
        if(id % 4 = 0, null, slice(array(id, null, 3), 1, cast(id % 5 as int))) as items,
        map('k', id, 'n', null) as by_text, if(id % 2 = 0, map(id, array('v')), map()) as by_number
    from range(0, 5000, 1, 2)"""


@pytest.fixture(params=["orc", "avro"])
def file_format(request):
    return request.param


def formats(spark, table: str = "raw") -> list[str]:
    return spark.values(f"select distinct file_format from default.{table}.files")


def test_every_type_is_read_and_compaction_makes_it_parquet(project, spark, file_format):
    settings = f"tblproperties ('write.format.default' = '{file_format}')"
    spark.sql(f"create table raw {settings} as {EVERY_TYPE}")
    rows = spark.rows("select * from raw")

    assert formats(spark) == [file_format.upper()]
    assert reble_rows(project, "from raw") == rows
    assert project.query("select count(*) from raw") == [(5000,)]
    assert project.query("select by_text['k'], small from raw where id = 4999") == [(4999, 4999)]

    project.reble("maintain", "compact", "raw")
    assert formats(spark) == ["PARQUET"]
    assert spark.rows("select * from raw") == rows


def test_each_codec_is_read(project, spark, file_format):
    codecs = {"orc": "zlib snappy zstd lz4 none", "avro": "gzip snappy zstd uncompressed"}
    spark.create("raw", "(codec string)", {"write.format.default": file_format})
    for codec in codecs[file_format].split():
        setting = f"'write.{file_format}.compression-codec' = '{codec}'"
        spark.sql(f"alter table raw set tblproperties ({setting})")
        spark.sql(f"insert into raw select '{codec}' from range(0, 99, 1, 1)")

    counts = project.query("select codec, count(*) from raw group by all")

    assert dict(counts) == dict.fromkeys(codecs[file_format].split(), 99)


def test_a_model_follows_changes_in_such_files_by_increments(project, spark, file_format):
    modes = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update")}
    spark.create("raw", "(id bigint, n int)", {"write.format.default": file_format, **modes})
    spark.sql("insert into raw select id, 1 from range(0, 5000, 1, 2)")
    project.model("sums", "select id % 3 as part, sum(n)::bigint as n from raw group by all")
    project.publish()
    spark.sql("update raw set n = 5 where id % 7 = 0")
    spark.sql("delete from raw where id % 11 = 0")

    run = project.publish("--refresh", "--incremental", "always")

    assert run.results["sums"]["mode"] == "incremental"
    expected = spark.rows("select id % 3 as part, sum(n) as n from raw group by all")
    assert spark.rows("select * from sums") == expected


def test_files_taken_over_from_hive_are_read_by_the_name_mapping(project, spark, file_format):
    folder = project.folder / "hive"
    if file_format == "orc":
        spark.sql("select 1L as id, 'a' as name").write.orc(f"{folder}/part=x")
    else:
        spark.create("donor", "(id bigint, name string)", {"write.format.default": "avro"})
        spark.sql("insert into donor values (1, 'a')")
        (file,) = project.warehouse.glob("default/donor/data/[!.]*.avro")
        (folder / "part=x").mkdir(parents=True)
        without_ids = file.read_bytes().replace(b'"field-id"', b'"other-id"')
        (folder / "part=x/rows.avro").write_bytes(without_ids)
    spark.sql("create table raw (name string, id bigint, part string) partitioned by (part)")
    spark.sql(f"call system.add_files('default.raw', '`{file_format}`.`{folder}`')")
    spark.sql("alter table raw rename column name to label")

    assert project.query("select label, id, part from raw") == [("a", 1, "x")]


def test_a_variant_in_an_avro_file_is_read(project, spark):
    settings = {"format-version": 3, "write.format.default": "avro"}
    spark.create("raw", "(id bigint, payload variant)", settings)
    spark.sql("""insert into raw select 1, parse_json('{"a": [1]}') union all select 2, null""")

    assert project.query("from raw order by id") == [(1, {"a": [1]}), (2, None)]


@pytest.mark.parametrize("damage", ["cut", "scrambled", "missing"])
def test_a_damaged_file_is_named(project, spark, file_format, damage):
    spark.create("raw", "(id bigint, text string)", {"write.format.default": file_format})
    spark.sql("insert into raw select id, md5(string(id)) from range(0, 5000, 1, 1)")
    (file,) = project.warehouse.glob(f"default/raw/data/[!.]*.{file_format}")
    content = file.read_bytes()
    file.unlink()
    if damage != "missing":
        file.write_bytes(content[:-30] if damage == "cut" else content[:900].ljust(len(content)))

    assert file.name in project.reble("query", "select max(text) from raw", code=1).error
