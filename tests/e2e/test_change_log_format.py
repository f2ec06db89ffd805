"""change_log_format behind a real origin. Each layout's cases are in tests/pipelines/change-log."""

from decimal import Decimal

from changes import rows

ITEMS = """CREATE TABLE items (id int PRIMARY KEY, price decimal(8, 2), pin int NOT NULL, n int);
    CREATE TABLE idle (id int PRIMARY KEY);
    INSERT INTO items VALUES (1, 1.50, 11, 1), (2, 2.50, 22, 2);"""
CHANGES = """SET binlog_row_image = MINIMAL; UPDATE items SET id = 3 WHERE id = 1;
    DELETE FROM items WHERE id = 2; INSERT INTO items VALUES (4, 4.25, 44, 4);"""


def configure(project, source, target, *processors, **options):
    options.update(type="jdbc_producer", url=target.url, change_log_format="mysql_binlog")
    project.pipeline(
        origin={"type": "mysql_binlog", "url": source.url, "record_layout": "streamsets"},
        processors=list(processors),
        destinations=[options],
    )


def columns(postgres, table):
    return postgres.query(
        "SELECT attname, format_type(atttypid, NULL), attnum = ANY (indkey) FROM pg_attribute "
        "JOIN pg_index ON indrelid = attrelid WHERE attrelid = %s::regclass AND attnum > 0 "
        "ORDER BY attname",
        table,
    )


def test_keys_and_types_come_along(project, mysql_source, postgres):
    mysql_source.execute(ITEMS)
    configure(project, mysql_source, postgres, columns={"ident": "/Data/id"})
    project.run("--once")
    mysql_source.execute(CHANGES)
    project.run("--once")
    assert rows(postgres) == [(3, Decimal("1.50"), 11, 1), (4, Decimal("4.25"), 44, 4)]
    assert [(name, is_key) for name, _, is_key in columns(postgres, "idle")] == [("ident", True)]

    mysql_source.execute("TRUNCATE items; INSERT INTO items VALUES (5, NULL, 55, 5)")
    project.run("--once")
    assert rows(postgres) == [(5, None, 55, 5)]


def test_what_processors_do_under_data_is_followed(project, mysql_source, postgres):
    mysql_source.execute(ITEMS)
    renames = {"/Data/id": "/Data/ident", "/OldData/id": "/OldData/ident"}
    configure(
        project,
        mysql_source,
        postgres,
        {"type": "field_remover", "fields": ["/Data/pin", "/OldData/pin"]},
        {"type": "field_hasher", "fields": ["/Data/n"], "when": "${record:exists('/Data/n')}"},
        {"type": "field_renamer", "fields": renames},
        {"type": "table_renamer", "rename": {"items": "goods"}},
        {"type": "expression", "fields": {"/region": "eu"}},
    )
    project.run("--once")
    mysql_source.execute("INSERT INTO items VALUES (9, 9, 99, 9)")
    project.run("--once")
    mysql_source.execute("SET binlog_row_image = MINIMAL; DELETE FROM items WHERE id = 9")
    project.run("--once")
    assert columns(postgres, "goods") == [
        ("ident", "bigint", True),
        ("n", "text", False),
        ("price", "numeric", False),
        ("region", "text", False),
    ]
    assert rows(postgres, "goods", "ident, region") == [(1, "eu"), (2, "eu")]


def test_an_oplog_reaches_every_driver_and_errors_keep_the_entry(project, target):
    target.execute("CREATE TABLE c (id varchar(9) PRIMARY KEY, a integer, b integer)")
    entries = [
        {"op": "i", "o": {"_id": "x", "a": 1, "b": 1}},
        {"op": "i", "o": {"_id": "y", "a": 1, "b": 1}},
        {"op": "u", "o2": {"_id": "x"}, "o": {"_id": "x", "b": 2}},
        {"op": "u", "o2": {"_id": "y"}, "o": {"$v": 2, "diff": {"d": {"b": False}}}},
        {"op": "u", "o2": {"_id": "y"}, "o": {"$set": {"a": "many"}}},
    ]
    project.write_lines("in.jsonl", entries)
    options = {"change_log_format": "mongodb_oplog", "table": "c", "columns": {"id": "/o/_id"}}
    project.pipeline(
        origin={"type": "file", "path": "in.jsonl"},
        destinations=[{"type": "kudu", "url": target.url, **options}],
    )
    project.run(status=3)
    assert rows(target, "c") == [("x", None, 2), ("y", 1, None)]
    assert [error["row"] for error in project.errors()] == entries[-1:]
