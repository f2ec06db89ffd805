"""sql_tee on every driver. What needs no server is in tests/pipelines/sql."""

import random

from changes import change, error_codes, rows

SERIAL = {"sqlite": "integer", "postgres": "serial", "mysql": "integer AUTO_INCREMENT"}
OUT = {"type": "file", "path": "out.jsonl", "format": "changes"}
GENERATED = {"id": "/id", "state": "state", "twice": "/twice"}


def make_items(database, unique="UNIQUE"):
    database.execute(
        f"""CREATE TABLE items (id {SERIAL[database.kind]} PRIMARY KEY, sku varchar(20) {unique},
        qty integer NOT NULL, state varchar(9) DEFAULT 'new',
        twice integer GENERATED ALWAYS AS (qty * 2) STORED)"""
    )


def configure(project, database, destination=OUT, format="changes", top={}, **options):
    project.pipeline(
        **top,
        origin={"type": "file", "path": "in.jsonl", "format": format, "table": "items"},
        processors=[{"id": "tee", "type": "jdbc_tee", "url": database.url, **options}],
        destinations=[destination],
    )


def passed(project, part="row"):
    return [line.get(part) for line in project.read_lines("out.jsonl")]


def test_generated_columns_come_back(project, target):
    make_items(target)
    lines = [change(1, sku="a", qty=1), change(1, sku="b", qty=2), change(1, id=9, sku="c", qty=3)]
    lines += [change(3, id=1, qty=5), change(3, {"id": 9}, id=8, qty=4), change(2, id=2)]
    project.write_lines("in.jsonl", lines)
    configure(project, target, generated_columns=GENERATED)
    project.run()
    assert [(row["id"], row["state"], row["twice"]) for row in passed(project)] == [
        (id, "new", twice) for id, twice in [(1, 2), (2, 4), (9, 6), (1, 10), (8, 8), (2, 4)]
    ]
    assert passed(project, "old")[4] == {"id": 9, "state": "new", "twice": 6}
    assert rows(target, columns="id, sku, qty") == [(1, "a", 5), (8, "c", 4)]
    assert rows(target, "weir_receipts") == []


def test_a_natural_key_finds_the_surrogate_and_failures_go_to_errors(project, target):
    make_items(target)
    lines = [change(1, sku="a", qty=1), change(1, sku="a", qty=2), change(1, qty=None)]
    lines += [change(3, sku="z", qty=1), change(4, sku="b", qty=1), change(3, sku="a", qty=7)]
    project.write_lines("in.jsonl", lines)
    configure(project, target, key="sku", on_conflict="error", generated_columns={"id": "/n"})
    project.run(status=3)
    assert passed(project) == [{"sku": "a", "qty": 1, "n": 1}, {"sku": "a", "qty": 7, "n": 1}]
    codes = ["duplicate_key", "null_value", "missing_row", "unsupported_operation"]
    assert error_codes(project) == codes


def test_a_misspelt_key_stops_the_run(project, sqlite):
    make_items(sqlite)
    project.write_lines("in.jsonl", [change(1, sku="a", qty=1)])
    configure(project, sqlite, key="sky")
    assert 'no column "sky", which "key" names' in project.run(status=1).stderr


def test_with_nothing_to_return_it_writes_in_bulk_and_keeps_the_order(project, target):
    make_items(target)
    lines = [change(1, id=i, qty=None if i == 50 else i) for i in range(1, 3000)]
    project.write_lines("in.jsonl", lines)
    configure(project, target)
    project.run(status=3)
    assert [row["id"] for row in passed(project)] == [i for i in range(1, 3000) if i != 50]
    assert len(rows(target)) == 2998


def test_a_key_that_is_a_default_comes_back(project, postgres):
    postgres.execute("CREATE TABLE items (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int)")
    project.write_lines("in.jsonl", [{"n": 1}, {"n": 2}])
    configure(project, postgres, format="jsonl", generated_columns={"id": "id"})
    project.run()
    assert [(row["n"], row["id"]) for row in passed(project)] == rows(
        postgres, columns="n, id::text"
    )


def test_a_replay_writes_nothing_twice_and_gives_the_same_values(project, target):
    """The destination stops the first run, after the tee has committed."""
    make_items(target, unique="")
    lines = [change(1, sku="a", qty=1), change(1, sku="a", qty=1), change(3, id=3, qty=5)]
    lines += [change(1, sku="b", qty=2), change(2, id=1)]
    project.write_lines("in.jsonl", lines)
    options = {"on_conflict": "error", "generated_columns": GENERATED}
    stopping = {**OUT, "preconditions": "${false}", "on_record_error": "stop"}
    configure(project, target, stopping, **options)
    project.run(status=1)
    written = rows(target)
    assert [row[:3] for row in written] == [(2, "a", 1), (3, "b", 2)]

    configure(project, target, **options)
    project.run(status=None)
    assert rows(target) == written
    assert [(row["id"], row["twice"]) for row in passed(project)] == [
        (1, 2),
        (2, 2),
        (3, 4),
        (1, 2),
    ]
    assert error_codes(project) == ["missing_row"]
    assert rows(target, "weir_receipts") == []


def test_kills_leave_one_row_for_each_record(project, sqlite, postgres):
    make_items(postgres, unique="")
    count, chance = 6000, random.Random(5)
    project.write_lines("in.jsonl", ({"sku": "same", "qty": i // 2} for i in range(count)))
    copy = {"type": "sql", "url": sqlite.url, "key": "id"}
    configure(
        project, postgres, copy, "jsonl", {"memory_limit": "1MiB"}, generated_columns={"id": "id"}
    )
    for goal in sorted(chance.sample(range(1, count), 5)):
        running = project.start()
        running.wait_until(lambda: postgres.query("SELECT count(*) FROM items")[0][0] >= goal)
        running.kill()
    project.run()
    assert len(rows(postgres)) == count
    assert rows(sqlite, columns="id, qty") == rows(postgres, columns="id, qty")


def test_it_unwraps_for_itself_and_passes_the_envelope_on(project, sqlite):
    make_items(sqlite)
    envelope = {"Type": "INSERT", "Table": "items", "Data": {"sku": "a", "qty": 1}}
    project.write_lines("in.jsonl", [envelope])
    options = {"change_log_format": "mysql_binlog", "generated_columns": {"id": "/Data/id"}}
    configure(project, sqlite, format="jsonl", **options)
    project.run()
    assert passed(project) == [{**envelope, "Data": {"sku": "a", "qty": 1, "id": 1}}]


def test_sharing_a_file_or_a_table_with_a_destination_is_refused(project, target):
    make_items(target)
    project.write_lines("in.jsonl", [change(1, id=1, qty=1)])
    configure(project, target, {"type": "sql", "url": target.url})
    assert 'stage "tee" uses' in project.run(status=2).stderr


def test_preview_writes_nothing(project, sqlite):
    project.write_lines("in.jsonl", [change(3, id=1, qty=1)])
    configure(project, sqlite, generated_columns={"state": "state"})
    assert "+ row.state: null" in project.weir("preview", "p.yaml").stdout
    assert not sqlite.path.exists()


def test_reset_forgets_the_receipts(project, sqlite):
    make_items(sqlite, unique="")
    project.write_lines("in.jsonl", [change(1, qty=1)])
    configure(project, sqlite, {**OUT, "preconditions": "${false}", "on_record_error": "stop"})
    project.run(status=1)
    assert len(rows(sqlite, "weir_receipts")) == 1
    project.weir("reset", "p.yaml")
    assert rows(sqlite, "weir_receipts") == []


def test_it_follows_a_log_and_describes_its_columns(project, source, postgres, sqlite):
    source.execute(
        """CREATE TABLE items (sku text PRIMARY KEY, qty integer);
        INSERT INTO items VALUES ('a', 1), ('b', 2)"""
    )
    make_items(postgres)
    tee = {"type": "sql_tee", "url": postgres.url, "key": "sku", "generated_columns": {"id": "id"}}
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        processors=[tee],
        destinations=[{"type": "sql", "url": sqlite.url}],
    )
    project.run("--once")
    source.execute(
        """UPDATE items SET sku = 'c' WHERE sku = 'a'; DELETE FROM items WHERE qty = 2;
        INSERT INTO items VALUES ('d', 4)"""
    )
    project.run("--once")
    assert [sku for (sku,) in rows(postgres, columns="sku")] == ["c", "d"]
    assert rows(sqlite) == rows(postgres, columns="sku, qty, id")

    source.execute("TRUNCATE items")
    project.run("--once")
    assert rows(sqlite) == rows(postgres) == rows(postgres, "weir_receipts") == []
