"""What weir cannot follow by itself: it says so, with the remedy, before any harm is done."""

import re

from changes import rows
from feed import ITEMS
from test_postgres_targets import replicate, run

REKEY = "ALTER TABLE items DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (id, name);"


def test_schema_that_lags_stops_the_run_until_it_is_mended(project, source, postgres):
    schema = """CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE pair AS (a int, b int);
        CREATE TABLE t (id int PRIMARY KEY, moods mood[], p pair, v varchar(2))
            PARTITION BY LIST (id);
        CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);"""
    source.execute(schema + "INSERT INTO t VALUES (1, '{calm}', '(1,2)')")
    postgres.execute(schema + "CREATE VIEW seen AS SELECT v FROM t")
    replicate(project, source, postgres, schema_changes="evolve")
    run(project)

    for alteration, change, remedy in (
        ("ALTER TYPE pair DROP ATTRIBUTE a", "v = 'b'", "type public.pair differs"),
        ("DROP VIEW IF EXISTS seen; ALTER TABLE t ALTER v TYPE text", "v = 'long'", "a view"),
    ):
        source.execute(alteration)
        source.execute(f"UPDATE t SET {change}")
        assert remedy in run(project, status=1)
        assert len(rows(postgres, "t")) == 1
        postgres.execute(alteration)
        run(project)
        assert rows(postgres, "t") == rows(source, "t")
    assert project.errors() == []


def test_key_that_weir_may_not_change_stops_the_run(project, source, postgres):
    source.execute(ITEMS)
    postgres.execute(ITEMS + "CREATE UNIQUE INDEX extra ON items (id)")
    replicate(project, source, postgres)
    run(project)
    source.execute(REKEY + "INSERT INTO items VALUES (1, 'b')")

    [remedy] = re.findall(r"Run: (.*)", run(project, status=1))
    assert rows(postgres) == [(1, "a")]
    postgres.execute(remedy)
    assert '"extra"' in run(project, status=1)
    postgres.execute("DROP INDEX extra")
    run(project)
    assert sorted(rows(postgres)) == [(1, "a"), (1, "b")]


def test_key_that_the_user_chose_stays(project, source, postgres, sqlite):
    source.execute(ITEMS)
    postgres.execute("CREATE TABLE items (id int, name text PRIMARY KEY)")
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        destinations=[
            {"type": "sql", "url": postgres.url, "schema_changes": "evolve"},
            {"type": "sql", "url": sqlite.url, "key": ["name"]},
        ],
    )
    run(project)
    source.execute(REKEY)
    assert "its key changed" in run(project)
    assert postgres.query(
        "SELECT pg_get_constraintdef(oid) FROM pg_constraint"
        " WHERE conrelid = 'items'::regclass AND contype = 'p'"
    ) == [("PRIMARY KEY (name)",)]
    assert sqlite.query("SELECT name FROM pragma_table_info('items') WHERE pk") == [("name",)]


def test_sqlite_table_with_a_new_key_keeps_its_indexes(project, source, sqlite):
    source.execute(ITEMS)
    replicate(project, source, sqlite)
    run(project)
    sqlite.execute("CREATE INDEX by_name ON items (name)")
    source.execute(REKEY + "CREATE TABLE sqlite_x (id int PRIMARY KEY)")
    assert "SQLite keeps such names" in run(project, status=1)
    source.execute("DROP TABLE sqlite_x")
    run(project)
    assert sqlite.query("SELECT pk FROM pragma_table_info('items')") == [(1,), (2,)]
    assert sqlite.query("SELECT name FROM pragma_index_info('by_name')") == [("name",)]


def test_partitions_with_keys_of_their_own_are_named(project, source, sqlite):
    source.execute(
        """CREATE TABLE q (id int, k int) PARTITION BY LIST (k);
        CREATE TABLE q1 PARTITION OF q (PRIMARY KEY (id)) FOR VALUES IN (1);
        CREATE TABLE q2 PARTITION OF q (PRIMARY KEY (id, k)) FOR VALUES IN (2);
        INSERT INTO q VALUES (1, 1), (1, 2)"""
    )
    replicate(project, source, sqlite)
    remedies = re.findall(r"ALTER TABLE .*", run(project, status=1))
    assert remedies == ["ALTER TABLE public.q1 REPLICA IDENTITY FULL;"]
    source.execute(remedies[0])
    run(project)
    source.execute("INSERT INTO q VALUES (2, 1), (2, 2); DELETE FROM q WHERE id = k")
    run(project)
    assert sorted(rows(sqlite, "q")) == [(1, 2), (2, 1)]


def test_row_that_enters_a_filter_keeps_its_large_value(project, source, sqlite):
    source.execute(
        f"""{ITEMS} ALTER TABLE items ALTER name SET STORAGE EXTERNAL;
        INSERT INTO items VALUES (20, repeat('b', 9000));
        CREATE PUBLICATION mine FOR TABLE items WHERE (id < 10)"""
    )
    replicate(project, source, sqlite, {"publication": "mine"})
    run(project)
    source.execute("UPDATE items SET id = 2 WHERE id = 20")
    run(project)
    assert rows(sqlite) == [(1, "a"), (2, "b" * 9000)]


def test_target_triggers_that_would_fire_are_named(project, source, postgres):
    user = f"writer_{postgres.name}"
    source.execute(ITEMS)
    postgres.execute(
        f"""{ITEMS} CREATE USER {user}; GRANT ALL ON items TO {user};
        GRANT CREATE ON SCHEMA public TO {user};
        CREATE TRIGGER again BEFORE UPDATE ON items FOR EACH ROW
            EXECUTE FUNCTION suppress_redundant_updates_trigger()"""
    )
    replicate(project, source, postgres, url=postgres.url_for(user))
    assert "session_replication_role" in project.weir("validate", "p.yaml", "--connect").stderr

    postgres.execute("ALTER TABLE items ENABLE ALWAYS TRIGGER again")
    replicate(project, source, postgres)
    assert run(project).count("ENABLE TRIGGER again") == 1


def test_commands_tell_of_a_left_out_table_and_a_dropped_slot(feed, source):
    feed.run(ITEMS)
    feed.run("CREATE TABLE bare (n int)")
    assert "the targets are incomplete" in feed.log
    assert "public.bare is left out" in feed.project.weir("status", "p.yaml").stderr

    source.execute("DROP TABLE bare")
    assert "start over" not in feed.project.weir("snapshot", "p.yaml", "nope", status=2).stderr

    feed.project.weir("validate", "p.yaml", "--connect")
    source.query("SELECT pg_drop_replication_slot(%s)", feed.slot("slot_name"))
    assert "is missing" in feed.project.weir("status", "p.yaml").stderr
    assert "is missing" in feed.project.weir("validate", "p.yaml", "--connect", status=2).stdout
