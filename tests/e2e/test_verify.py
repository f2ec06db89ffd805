"""`weir verify`: no false difference, no missed one, and nothing changed by looking."""

import json
import re
import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from bson import ObjectId
from bson.raw_bson import RawBSONDocument

from bson_values import everything, int32
from harness import WEIR

HERE = Path(__file__).parent

ITEMS = """
    CREATE TABLE items (id int PRIMARY KEY, name text, price numeric(8,2));
    INSERT INTO items VALUES (1, 'one', 1.50), (2, 'two', 2), (3, 'three', 3), (4, NULL, 4);"""
PLANT = """
    DELETE FROM items WHERE id = 1;
    UPDATE items SET price = 2.01 WHERE id = 2;
    INSERT INTO items VALUES (9, 'nine', 9);"""
PLANTED = [
    ("missing", {"id": 1}),
    ("different", {"id": 2}, ("price", 2, 2.01)),
    ("extra", {"id": 9}),
]


def sql(target, **options):
    return {"type": "sql", "url": target.url, **options}


def replicate(project, source, *destinations, processors=(), status=0, **origin):
    kinds = {"postgres": "postgres_cdc", "mysql": "mysql_binlog", "mongodb": "mongodb_cdc"}
    project.pipeline(
        origin={"type": kinds.get(source.kind, "sql_tables"), "url": source.url, **origin},
        processors=list(processors),
        destinations=list(destinations),
    )
    project.run("--once", status=status)


def verify(project, *arguments, status=0):
    return json.loads(project.weir("verify", "p.yaml", "--json", *arguments, status=status).stdout)


def listed(report):
    return [
        (row["kind"], row["key"])
        + tuple(
            (each["column"], each.get("expected"), each.get("found")) for each in row["columns"]
        )
        for table in report["tables"]
        for row in table["rows"]
    ]


def remarks(report, kind="not_compared"):
    return "\n".join(f"{each['stage']}: {each['text']}" for each in report[kind])


def assert_equal(project, *arguments):
    report = verify(project, *arguments)
    assert report["outcome"] == "equal"
    assert sum(table["expected_rows"] for table in report["tables"]) > 0
    return report


def read_history(folder, name):
    text = (HERE / folder / f"{name}.sql").read_text()
    return re.split(r"^-- (?:schema|seed|changes)$", text, flags=re.M)[1:]


def test_planted_rows_are_found_in_every_sql_target(project, source, target):
    source.execute(ITEMS)
    replicate(project, source, sql(target))
    assert_equal(project)
    target.execute(PLANT)
    assert listed(verify(project, status=3)) == PLANTED


@pytest.mark.unsanitized
def test_planted_rows_are_found_among_a_million_in_100_mib(project, source, sqlite):
    source.execute(
        """CREATE TABLE items (id int PRIMARY KEY, name text);
           INSERT INTO items SELECT n, 'item number ' || n FROM generate_series(1, 1000000) n"""
    )
    replicate(project, source, sql(sqlite))
    sqlite.execute(
        """DELETE FROM items WHERE id = 314159; INSERT INTO items VALUES (1000001, 'more');
           UPDATE items SET name = 'item number 777778' WHERE id = 777777"""
    )
    command = ["time", "-qf%M", "-opeak", WEIR, "verify", "p.yaml", "--json"]
    result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)

    assert result.returncode == 3, result.stderr
    assert listed(json.loads(result.stdout)) == [
        ("missing", {"id": 314159}),
        ("different", {"id": 777777}, ("name", "item number 777777", "item number 777778")),
        ("extra", {"id": 1000001}),
    ]
    assert int((project / "peak").read_text()) < 100 * 1024


def test_the_report_lists_some_rows_and_counts_all(project, source, sqlite):
    source.execute(ITEMS + "CREATE TABLE notes (id int PRIMARY KEY, body text);")
    source.execute("INSERT INTO notes VALUES (1, repeat('a', 5000) || 'b' || repeat('c', 5000))")
    replicate(project, source, sql(sqlite))
    sqlite.execute(PLANT + "UPDATE notes SET body = replace(body, 'b', 'B')")
    lines = project.weir("verify", "p.yaml", "-n2", status=3).stdout.splitlines()

    excerpt = "..." + "a" * 40 + "{}" + "c" * 159 + "..."
    assert lines == [
        "sql: items: 4 rows, 1 missing, 1 extra, 1 different",
        "  missing   id = 1",
        "  different id = 2",
        "              price: expected 2, found 2.01",
        "  and 1 more; -n lists more",
        "sql: notes: 1 row, 1 different",
        "  different id = 1",
        f"              body: expected {excerpt.format('b')}, found {excerpt.format('B')}",
        "p: 4 rows differ",
    ]


def test_it_leaves_no_trace_of_a_pipeline_that_never_ran(project, source, postgres):
    source.execute(ITEMS)
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url}, destinations=[sql(postgres)]
    )
    report = verify(project, status=3)

    assert listed(report) == [("missing", {"id": n}) for n in range(1, 5)]
    assert "has not run" in remarks(report, "notes")
    assert postgres.tables() == set()
    assert not source.query(
        "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
    )
    assert not source.query("SELECT 1 FROM pg_publication")
    assert [path.name for path in project.folder.iterdir()] == ["p.yaml"]


def test_the_smallest_differences_are_found(project, source, postgres):
    changes = {
        "n": ("numeric", "0.1000000000000000000000000001", "0.1000000000000000000000000002"),
        "d": ("float8", "0.30000000000000004", "0.3"),
        "f": ("real", "1.0000001", "1"),
        "i": ("bigint", "9007199254740993", "9007199254740992"),
        "t": ("timestamptz", "2031-01-02 03:04:05.000001Z", "2031-01-02 03:04:05Z"),
        "s": ("text", "a", "a "),
        "e": ("text", "", None),
        "b": ("bytea", "\\x00", "\\x0000"),
        "j": ("jsonb", '{"a": [1, 2]}', '{"a": [2, 1]}'),
        "z": ("jsonb", "null", None),
        "a": ("text[]", "{NULL}", '{"NULL"}'),
    }
    columns = ", ".join(f"{name} {kind}" for name, (kind, _, _) in changes.items())
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
    source.query("INSERT INTO t VALUES %s", (1, *(each[1] for each in changes.values())))
    replicate(project, source, sql(postgres))
    assert_equal(project)

    postgres.execute("DELETE FROM t")
    postgres.query("INSERT INTO t VALUES %s", (1, *(each[2] for each in changes.values())))
    ((_, _, *found),) = listed(verify(project, status=3))
    assert [name for name, _, _ in found] == sorted(changes)


def test_a_target_may_spell_and_round_as_its_types_do(project, postgres):
    postgres.execute(
        """CREATE TABLE t (id uuid PRIMARY KEY, n numeric(6,2), f real, c char(5), b boolean,
               t timestamp(0), z timestamptz, j jsonb, a int[], i interval, own text DEFAULT 'x')"""
    )
    row = {"id": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "n": 1.005, "f": 0.123456789012, "c": "ab"}
    row |= {"b": 1, "t": "2031-12-31T23:59:59.5", "z": "2031-01-02T03:04:05.10+02:00"}
    row |= {"j": {"b": 1e3, "a": [1.0]}, "a": [1, None], "i": "90 minutes"}
    project.write_lines("t.jsonl", [row])
    project.pipeline(origin={"type": "file", "path": "t.jsonl"}, destinations=[sql(postgres)])
    project.run()
    assert_equal(project)


def test_a_column_that_rounds_is_not_called_equal(project, source, postgres):
    source.execute(ITEMS)
    replicate(project, source, sql(postgres))
    postgres.execute("ALTER TABLE items ALTER price TYPE numeric(8,0)")
    report = verify(project)
    assert report["outcome"] == "partial" and 'column "price"' in remarks(report)


def test_repair_goes_through_a_running_pipeline(project, source, postgres):
    source.execute(ITEMS)
    replicate(project, source, sql(postgres))
    postgres.execute(PLANT)
    running = project.start()
    running.wait_until(lambda: "running" in project.weir("status", "p.yaml").stdout)
    report = verify(project, "--repair")
    assert running.process.poll() is None
    assert listed(report) == PLANTED and report["after_repair"]["outcome"] == "equal"


def test_rows_with_no_key_compare_as_multisets(project, source, sqlite):
    source.execute(
        """CREATE TABLE bag (a int, b text); ALTER TABLE bag REPLICA IDENTITY FULL;
           INSERT INTO bag VALUES (1, 'x'), (1, 'x'), (1, 'x'), (2, NULL)"""
    )
    replicate(project, source, sql(sqlite))
    sqlite.execute("DELETE FROM bag WHERE rowid < 3; INSERT INTO bag VALUES (2, NULL)")
    (table,) = verify(project, status=3)["tables"]
    assert [(row["kind"], row["key"], row["count"]) for row in table["rows"]] == [
        ("extra", {"a": 2}, 1),
        ("missing", {"a": 1, "b": "x"}, 2),
    ]


def test_rows_go_through_the_processors_and_the_mapping(project, source, sqlite):
    source.execute(ITEMS)
    sqlite.execute(
        """CREATE TABLE goods (shop text, id int, label text, price real, PRIMARY KEY (shop, id));
           INSERT INTO goods VALUES ('other', 1, 'not ours', 0)"""
    )
    replicate(
        project,
        source,
        sql(sqlite, table="goods", columns={"label": "name"}, scope={"shop": "ours"}),
        processors=[
            {"type": "filter", "keep": "${row.id < 4}"},
            {"type": "expression", "fields": {"/name": "${str:length(row.name)} letters"}},
        ],
    )
    assert assert_equal(project)["tables"][0]["found_rows"] == 3

    sqlite.execute("UPDATE goods SET label = '?' WHERE id = 3")
    assert listed(verify(project, status=3)) == [
        ("different", {"id": 3, "shop": "ours"}, ("label", "5 letters", "?"))
    ]


def test_a_column_that_the_target_lost_is_a_difference(project, source, sqlite):
    source.execute(ITEMS)
    replicate(project, source, sql(sqlite))
    sqlite.execute("ALTER TABLE items DROP COLUMN name")
    assert listed(verify(project, "-n1", status=3)) == [
        ("different", {"id": 1}, ("name", "one", None))
    ]


def test_a_chosen_table_brings_those_that_share_its_target(project, source, sqlite):
    for number, table in enumerate(["east", "west", "apart"]):
        source.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY); INSERT INTO {table} VALUES ({number})"
        )
    replicate(project, source, sql(sqlite, table="${meta.table == 'apart' ? 'apart' : 'both'}"))
    sqlite.execute("DELETE FROM apart")

    (table,) = assert_equal(project, "east")["tables"]
    assert (table["table"], table["sources"]) == ("both", ["public.east", "public.west"])
    assert listed(verify(project, "ap*", status=3)) == [("missing", {"id": 2})]
    assert 'Did you mean "east"' in project.weir("verify", "p.yaml", "eest", status=2).stderr


def test_a_file_of_changes_counts_by_its_net_effect(project, sqlite):
    changes = [
        {"op": "insert", "row": {"id": 7, "v": "gone"}},
        {"op": 5, "row": {}, "attributes": {"weir.event": "truncate"}},
        *({"op": "insert", "row": {"id": n, "v": "a", "w": n}} for n in (1, 2, 3)),
        {"op": "update", "row": {"id": 1, "v": "b"}},
        {"op": "delete", "row": {"id": 2}},
        {"op": "update", "row": {"id": 4, "v": "c"}, "old": {"id": 3}},
    ]
    project.write_lines("in", [{"table": "t", "key": ["id"], **each} for each in changes])
    project.pipeline(
        origin={"type": "file", "path": "in", "format": "changes"}, destinations=[sql(sqlite)]
    )
    project.run()
    assert assert_equal(project)["tables"][0]["expected_rows"] == 2

    sqlite.execute("UPDATE t SET w = 5 WHERE id = 1")
    assert listed(verify(project, status=3)) == [("different", {"id": 1}, ("w", 1, 5))]


@pytest.mark.parametrize("origin", ["sql_tables", "sql_query"])
def test_polled_origins_are_read_whole(project, source, sqlite, origin):
    source.execute(ITEMS + "CREATE TABLE bag AS SELECT generate_series(1, 5) AS n")
    options = {"query": "SELECT * FROM items", "table": "items", "key": ["id"]}
    options = options if origin == "sql_query" else {"page_size": 2}
    replicate(project, source, sql(sqlite), type=origin, **options)
    sqlite.execute(PLANT)
    report = verify(project, status=3)
    assert listed(report) == PLANTED
    assert "follows no log" in remarks(report, "notes")


def check_that_lag_is_no_difference(project, source, sqlite, make_noise):
    source.execute(ITEMS)
    replicate(project, source, sql(sqlite))
    source.execute("UPDATE items SET name = 'new' WHERE id = 3")

    result = project.weir("verify", "p.yaml", status=1)
    assert "1 different, which may be lag" in result.stdout
    assert "not running, and is behind" in result.stderr
    assert len(listed(verify(project, "--ignore-lag", status=3))) == 1

    project.run("--once")
    make_noise()
    sqlite.execute(PLANT)
    assert listed(verify(project, status=3)) == PLANTED


def test_a_stopped_pipeline_is_only_behind_its_own_tables_in_postgres(project, source, sqlite):
    noise = "CREATE SEQUENCE noise; SELECT nextval('noise')"
    check_that_lag_is_no_difference(project, source, sqlite, lambda: source.execute(noise))


def test_a_stopped_pipeline_is_only_behind_its_own_tables_in_mysql(project, mysql_source, sqlite):
    other = mysql_source.server.create_database()
    check_that_lag_is_no_difference(project, mysql_source, sqlite, lambda: other.execute(ITEMS))
    mysql_source.server.drop_database(other)


@contextmanager
def load(source):
    """One row never holds still, and the others change in turn."""
    done = threading.Event()

    def write():
        with closing(source.connect()) as connection, connection.cursor() as cursor:
            n = 100
            while not done.wait(0.01):
                n += 1
                cursor.execute(f"UPDATE items SET name = 'v{n}' WHERE id = 3")
                cursor.execute(f"INSERT INTO items VALUES ({n}, 'new', 0)")
                cursor.execute(f"DELETE FROM items WHERE id = {n - 20} AND id > 100")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def test_flowing_changes_are_no_difference_and_hide_none(project, source, postgres):
    source.execute(ITEMS)
    replicate(project, source, sql(postgres))
    running = project.start()
    with load(source):
        running.wait_until(lambda: postgres.query("SELECT 1 FROM items WHERE id > 130"))

        # The pipeline is held up until the first look has seen its lag.
        running.process.send_signal(signal.SIGSTOP)
        with open(project / "report", "w") as output:
            result = project.weir("verify", "p.yaml", "--wait", 1, status=1)
            assert "did not catch up" in result.stderr
            verifying = project.start("--json", verb="verify", stdout=output)
            verifying.wait_until(lambda: is_waiting(verifying))
        running.process.send_signal(signal.SIGCONT)
        verifying.wait(0)
        assert listed(json.loads((project / "report").read_text())) == []

        postgres.execute(PLANT)
        assert listed(verify(project, status=3)) == PLANTED


def is_waiting(verifying):
    return "waiting for the pipeline" in verifying.log


def test_an_interrupt_gives_no_verdict_and_leaves_no_file(project, source, sqlite):
    source.execute(ITEMS)
    replicate(project, source, sql(sqlite))
    running = project.start()
    running.wait_until(lambda: "p: running" in project.weir("status", "p.yaml").stdout)
    running.process.send_signal(signal.SIGSTOP)
    source.execute("DELETE FROM items")
    before = sorted((project / ".weir/p").iterdir())

    verifying = project.start(verb="verify")
    verifying.wait_until(lambda: is_waiting(verifying))
    assert "stopped before the comparison was done" in verifying.stop(1)
    assert sorted((project / ".weir/p").iterdir()) == before


def test_repair_copies_only_the_tables_that_differ(project, source, postgres):
    source.execute(ITEMS + "CREATE TABLE sound (id int PRIMARY KEY); INSERT INTO sound VALUES (1)")
    replicate(project, source, sql(postgres))
    postgres.execute(PLANT)
    untouched = postgres.query("SELECT xmin::text FROM sound")
    report = verify(project, "--repair")

    assert listed(report) == PLANTED
    assert (report["repaired"], report["after_repair"]["outcome"]) == (["public.items"], "equal")
    rows = "SELECT * FROM items ORDER BY id"
    assert postgres.query(rows) == source.query(rows)
    assert postgres.query("SELECT xmin::text FROM sound") == untouched


def test_error_records_are_pointed_out(project, source, postgres):
    source.execute(ITEMS)
    postgres.execute("CREATE TABLE items (id int PRIMARY KEY, name text NOT NULL, price numeric)")
    guard = {"id": "guard", "type": "expression", "preconditions": ["${row.id != 1}"]}
    replicate(project, source, sql(postgres), processors=[guard], status=3)
    report = verify(project, status=3)

    assert (listed(report), report["refused"]) == ([("missing", {"id": 4})], 1)
    assert "guard: it refuses 1 of the source's rows" in remarks(report, "notes")
    assert "sql: 1 of its changes are error records" in remarks(report, "notes")


def test_a_stage_with_side_effects_is_named_and_not_run(project, source, postgres, sqlite):
    source.execute(ITEMS)
    tee = {"id": "tee", "type": "sql_tee", "url": postgres.url}
    after = {"id": "after", "type": "sql", "url": "sqlite:after.db"}
    replicate(project, source, after, sql(sqlite, input=["postgres_cdc"]), processors=[tee])
    postgres.execute("DELETE FROM items")
    report = verify(project)

    assert report["outcome"] == "partial"
    assert [table["destination"] for table in report["tables"]] == ["sql"]
    assert re.match('after: .* stage "tee", which has side effects', remarks(report))
    assert postgres.query("SELECT * FROM items") == []


def test_fields_from_the_clock_or_by_chance_are_left_out(project, source, sqlite):
    source.execute(ITEMS)
    fields = {"/seen": "${time:now()}", "/again": "${row.seen}", "/twice": "${row.id * 2}"}
    script = "function on_record(row)\n row.luck = math.random(1e9)\n return row\nend"
    processors = [{"type": "expression", "fields": fields}, {"type": "lua", "script": script}]
    replicate(project, source, sql(sqlite, columns={"stamp": "seen"}), processors=processors)
    report = verify(project)

    assert (report["outcome"], report["tables"][0]["outcome"]) == ("partial", "partial")
    assert re.findall('sql: "(.*)" in', remarks(report)) == ["again", "luck", "stamp"]
    assert [each["stage"] for each in report["notes"]] == ["expression", "lua"]
    sqlite.execute("UPDATE items SET twice = 0 WHERE id = 2")
    assert listed(verify(project, status=3)) == [("different", {"id": 2}, ("twice", 4, 0))]


@pytest.mark.parametrize(
    "destination, reason",
    [
        ({"mode": "append"}, "mode: append"),
        ({"script": "function on_write(ops, tx) tx:write(ops) end"}, "on_write"),
        ({"table": "t_${YYYY()}"}, "read the clock"),
        (None, 'type "trash" cannot be read back'),
    ],
)
def test_comparing_nothing_is_a_failure(project, sqlite, destination, reason):
    project.write("t.csv", "id\n1\n")
    project.pipeline(
        origin={"type": "file", "path": "t.csv"},
        destinations=[sql(sqlite, **destination) if destination else {"type": "trash"}],
    )
    result = project.weir("verify", "p.yaml", status=1)
    assert reason in result.stdout and "equal" not in result.stdout
    assert "nothing was compared" in result.stderr


@pytest.mark.parametrize(
    "origin, flags, status, message",
    [
        ({"type": "generator"}, [], 2, "cannot give all of its source's rows"),
        ({"type": "file", "path": "-", "format": "csv"}, [], 2, "cannot give all"),
        ({"type": "file", "path": "t.csv"}, ["--repair"], 2, "does not copy tables"),
        ({"type": "file", "path": "t.csv"}, ["--wait", "0"], 2, "1 second or more"),
        ({"type": "file", "path": "t.csv"}, [], 1, "the database does not exist"),
    ],
)
def test_what_cannot_be_verified_is_refused(project, sqlite, origin, flags, status, message):
    project.pipeline(origin=origin, destinations=[sql(sqlite)])
    assert message in project.weir("verify", "p.yaml", *flags, status=status).stderr
    assert not sqlite.path.exists()


def to_every_engine(*targets):
    """An engine discards the rows that it has no room for, such as infinities in MariaDB."""
    destinations = [
        {"type": "mongodb" if each.kind == "mongodb" else "sql", "url": each.url}
        for each in targets
    ]
    destinations.append({"type": "document", "url": "sqlite:documents.db"})
    return [{**each, "on_record_error": "discard"} for each in destinations]


def test_no_postgres_type_differs_falsely(project, source, postgres, sqlite, mariadb, mongodb):
    names = ["built-in-types", "date-time-extremes", "json-and-arrays", "numeric-extremes"]
    for name in [*names, "text-and-bytea-escapes", "user-defined-types"]:
        source.execute("".join(read_history("histories", name)))
    replicate(project, source, *to_every_engine(postgres, sqlite, mariadb, mongodb))
    report = assert_equal(project)
    assert len({table["destination"] for table in report["tables"]}) == 5
    assert "sql_3: it discards" in remarks(report, "notes")


@pytest.mark.parametrize("mysql_source", ["mariadb"], indirect=True)
def test_no_mysql_type_differs_falsely(project, mysql_source, postgres, sqlite, mariadb, mongodb):
    names = ["enum-set-bit", "json-documents", "negative-time-and-zones"]
    for name in [*names, "unsigned-and-decimal-limits", "column-character-sets"]:
        mysql_source.execute("".join(read_history("mysql-histories", name)))
    replicate(project, mysql_source, *to_every_engine(postgres, sqlite, mariadb, mongodb))
    assert len({table["destination"] for table in assert_equal(project)["tables"]}) == 5


@pytest.mark.parametrize("options", [{}, {"key": ["id"], "scope": {"shop": "ours"}}])
def test_planted_documents_are_found_and_repaired_in_mongodb(project, source, mongodb, options):
    source.execute(ITEMS)
    replicate(project, source, {"type": "mongodb", "url": mongodb.url, **options})
    items, scope = mongodb["items"], options.get("scope", {})
    items.update_one({"id": 4}, {"$set": {"own": "only here"}, "$unset": {"name": 1}})
    if scope:
        items.insert_one({"id": 1, "shop": "other"})
    assert_equal(project)

    items.delete_one({"id": 1, **scope})
    items.update_one({"id": 2}, {"$set": {"price": 2.01}})
    items.insert_one({"_id": 9, "id": 9, **scope})
    report = verify(project, "--repair")
    assert listed(report) == [
        (kind, {**key, **scope} if scope else {"_id": key["id"]}, *rest)
        for kind, key, *rest in PLANTED
    ]
    assert sorted(each["id"] for each in items.find(scope)) == [1, 2, 3, 4]


def test_documents_from_mongodb_compare_whole_and_by_type(project, mongo_source, mongodb):
    made = ObjectId()
    mongo_source["things"].insert_many(
        [
            RawBSONDocument(everything(int32(1))),
            {"_id": 2, "a": {"made": made}},
            {"_id": 3},
        ]
    )
    replicate(project, mongo_source, {"type": "mongodb", "url": mongodb.url})
    assert_equal(project)

    mongodb["things"].update_one({"_id": 2}, {"$set": {"a.made": str(made)}})
    mongodb["things"].update_one({"_id": 3}, {"$set": {"stale": True}})
    assert listed(verify(project, status=3)) == [
        ("different", {"_id": 2}, ("a", {"made": str(made)}, {"made": str(made)})),
        ("different", {"_id": 3}, ("stale", None, True)),
    ]


SHOP = """
    CREATE TABLE orders (id int PRIMARY KEY, paid boolean, scan bytea);
    CREATE TABLE lines (order_id int, line int, qty int, PRIMARY KEY (order_id, line));
    INSERT INTO orders VALUES (1, true, 'one'), (2, false, 'two'), (3, true, NULL);
    INSERT INTO lines VALUES (1, 1, 5), (1, 2, 6), (2, 1, 7);"""
ORDERS = {
    "name": "Orders",
    "source_table": "orders",
    "columns": {"Id": "id", "Scan": {"column": "scan", "as": "attachment"}},
    "patch": 'this.Status = row.paid and "paid" or "open"',
    "embedded": [
        {
            "source_table": "lines",
            "property": "Lines",
            "key": ["line"],
            "join": ["order_id"],
            "columns": {"Line": "line", "Qty": "qty"},
            "patch": "this.Changes = (this.Changes or 0) + 1",
        }
    ],
}


def test_planted_documents_are_found_and_repaired_in_every_store(project, source, store):
    """The differences are changes that the pipeline was made to skip."""
    source.execute(SHOP)
    documents = {"type": "document", "url": store.url, "collections": [ORDERS]}
    replicate(project, source, documents)
    source.execute("UPDATE lines SET qty = 8 WHERE (order_id, line) = (1, 1)")
    project.run("--once")
    report = verify(project)
    assert (report["outcome"], report["tables"][0]["expected_rows"]) == ("partial", 3)
    assert re.findall('document: "(.*)" in', remarks(report)) == ["Changes"]

    source.execute(
        """DELETE FROM orders WHERE id = 3; INSERT INTO orders VALUES (4, true, NULL);
           UPDATE orders SET paid = true, scan = 'twO' WHERE id = 2;
           UPDATE lines SET qty = 0 WHERE line = 2"""
    )
    replicate(project, source, {**documents, "when": "${false}"})
    replicate(project, source, documents)
    found = listed(verify(project, "lines", "--repair"))
    assert [(kind, key["id"], *(each[0] for each in rest)) for kind, key, *rest in found] == [
        ("different", "Orders/1", "Lines"),
        ("different", "Orders/2", "@attachments/Scan", "Status"),
        ("extra", "Orders/3"),
        ("missing", "Orders/4"),
    ]
    assert sorted(store.documents("Orders")) == ["Orders/1", "Orders/2", "Orders/4"]


def test_a_collection_that_keeps_deleted_rows_has_no_extra_documents(project, source, sqlite):
    source.execute(ITEMS)
    archive = {"ignore": True, "patch": "this.Archived = true"}
    collection = {"name": "Items", "source_table": "items", "on_delete": archive}
    replicate(project, source, {"type": "document", "url": sqlite.url, "collections": [collection]})
    source.execute("DELETE FROM items WHERE id = 1")
    project.run("--once")
    assert 'extra documents of "Items"' in remarks(verify(project))

    sqlite.execute("UPDATE Items SET doc = json_set(doc, '$.price', 2.01) WHERE id = 'Items/2'")
    assert listed(verify(project, status=3)) == [
        ("different", {"id": "Items/2"}, ("price", 2, 2.01))
    ]
