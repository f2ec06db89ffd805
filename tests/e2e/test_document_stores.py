"""What every document store must do, and what the ledger adds to those with no transactions."""

import itertools
from decimal import Decimal

import pytest

from changes import error_codes
from document_stores import LEDGER_STORES, SQL_STORES, Mark, StoreError, StoreProbe
from documents import LINES, ORDERS, Shop, line, order
from probe import PLUGIN
from proxy import Proxy

only_sql = pytest.mark.parametrize("store", SQL_STORES, indirect=True)
only_ledger = pytest.mark.parametrize("store", LEDGER_STORES, indirect=True)

PNG = ("image/png", bytes(range(256)))
TEXT = ("text/plain", "grüße".encode())


def at(number):
    return {"log": Mark(f"{number:08x}")}


def holding(attachments, **members):
    """A document that lists its attachments, as the mapping makes it."""
    listed = [
        {"Name": name, "ContentType": type, "Size": len(data)}
        for name, (type, data) in sorted(attachments.items())
    ]
    return {**members, "@metadata": {"@attachments": listed}}


def expiring(year):
    return {"@metadata": {"@expires": f"{year}-01-02T03:04:05.0000000Z"}}


@pytest.fixture
def connect(project, store):
    """Starts a probe, which has not opened the store yet."""
    probes = []

    def start(url=None, **options):
        probes.append(StoreProbe(project / f"probe{len(probes)}", url or store.url, **options))
        return probes[-1]

    yield start
    for each in probes:
        each.close()


@pytest.fixture
def probe(connect):
    probe = connect()
    assert probe.start() == {}
    return probe


def test_documents_are_added_replaced_and_removed(store, probe):
    assert probe.load("Orders/1", "People/1") == [None, None]
    probe.commit({"Orders/1": {"A": 1}, "People/1": {"B": [1, {}]}, "Orders/2": {"A": 2}})
    probe.commit({"Orders/1": {"C": None}, "Orders/2": None, "Orders/3": {}, "Orders/4": None})

    assert store.documents("Orders") == {"Orders/1": {"C": None}, "Orders/3": {}}
    assert store.documents("People") == {"People/1": {"B": [1, {}]}}
    found = probe.load("Orders/3", "Orders/2", "People/1", "Orders/1")
    assert found == [{}, None, {"B": [1, {}]}, {"C": None}]


def test_values_and_ids_stay_as_they_are(store, probe):
    text = 'tab\t line\n back\\slash "quote" \u2028 \U0001f600 $set'
    document = (
        '{"Long": 9223372036854775807, "Money": 12345678901234567890.12, "Tenth": 0.1, '
        '"$inc": {"a.b": [true, null, "\\u00e9"]}, "": ""}'
    )
    expected = {
        "Long": 2**63 - 1,
        "Money": Decimal("12345678901234567890.12"),
        "Tenth": Decimal("0.1"),
        "$inc": {"a.b": [True, None, "é"]},
        "": "",
    }
    ids = ["Orders/it's", 'Orders/"a", {b}', "Orders/é/%s/?1/$1", "Orders/a&id=b#c", "Orders/NULL"]

    for _ in "added", "replaced":
        probe.commit({"Orders/1": document, **{id: {"Text": text} for id in ids}})
        assert store.documents("Orders") == {
            "Orders/1": expected,
            **{id: {"Text": text} for id in ids},
        }
        assert probe.load("Orders/1", *ids) == [expected] + [{"Text": text}] * len(ids)
    probe.commit(dict.fromkeys(ids))
    assert probe.list("Orders") == ["Orders/1"]


def test_nul_is_kept_unless_the_limits_refuse_it(store, probe):
    if probe.refuses_nul:
        with pytest.raises(StoreError) as refusal:
            probe.commit({"Orders/1": {"A": "a\0b"}})
        assert refusal.value.kind == "fatal"
    else:
        probe.commit({"Orders/1": {"A": "a\0b"}})
        assert store.documents("Orders") == {"Orders/1": {"A": "a\0b"}}


def test_a_collection_name_is_only_text(store, probe):
    name = 'it\'s "x"; %s ?1 é'
    probe.commit({f"{name}/1": {"A": 1}, f"{name}/2": {}})
    probe.commit({f"{name}/1": {"A": 2}, f"{name}/2": None})
    assert store.documents(name) == {f"{name}/1": {"A": 2}}
    assert probe.list(name) == [f"{name}/1"]


def test_collections_with_like_names_stay_apart(store, probe):
    names = ["Orders", "Orders2", "é" * 40 + "a", "é" * 40 + "b", "sqlite_master"]
    names += [] if probe.ignores_case else ["orders", "ORDERS"]
    probe.commit({f"{name}/1": {"Of": name} for name in names})

    probe.start()
    for name in reversed(names):
        assert probe.list(name) == [f"{name}/1"]
        assert probe.load(f"{name}/1") == [{"Of": name}]
    assert store.documents("Orders") == {"Orders/1": {"Of": "Orders"}}


def test_a_load_of_too_much_may_stop_but_never_for_one_document(probe):
    documents = {f"Orders/{i}": {"Text": "x" * 1000} for i in range(20)}
    probe.commit(documents)
    assert probe.load(*documents, max_bytes=3000) in (None, [*documents.values()])
    assert probe.load("Orders/1", max_bytes=10) == [documents["Orders/1"]]
    assert probe.load(*documents, max_bytes=100_000) == [*documents.values()]


def test_a_list_comes_in_pages(probe):
    ids = {f"Orders/{i}" for i in range(25)}
    assert probe.list("Orders") == []
    probe.commit({**{id: {} for id in ids}, "People/1": {}})

    pages = [probe.list("Orders", limit=10)]
    while pages[-1]:
        pages.append(probe.list("Orders", after=pages[-1][-1], limit=10))
    assert [len(page) for page in pages] == [10, 10, 5, 0]
    assert set(sum(pages, [])) == ids


@only_sql
def test_expired_documents_are_listed(store, probe):
    decoy = {"@expires": "2001", "Text": '"@expires"'}
    probe.commit({f"Orders/{year}": expiring(year) for year in (2101, 2102, 2103)})
    probe.commit({"Orders/1": decoy, "Orders/2101": expiring(2104), "Orders/2": expiring(2100)})

    now = "2102-01-02T03:04:05.0000000Z"
    assert probe.list("Orders", expired_by=now) == ["Orders/2", "Orders/2102"]
    assert probe.list("Orders", expired_by=now, after="Orders/2") == ["Orders/2102"]


def test_attachments_follow_their_document(store, probe):
    first = {"photo": PNG, "it's/a name": TEXT, "empty": ("text/plain", b"")}
    assert probe.attachment("Orders/1", "photo") is None
    both = {"Orders/1": first, "Orders/2": first}
    probe.commit({id: holding(first) for id in both}, both)
    assert store.attachments("Orders/1") == first
    assert {name: probe.attachment("Orders/1", name) for name in first} == first

    second = {"photo": TEXT, "empty": first["empty"]}
    changes = {"photo": TEXT, "it's/a name": None, "never there": None}
    probe.commit({"Orders/1": holding(second), "Orders/2": None}, {"Orders/1": changes})
    probe.commit({"Orders/1": holding(second, A=1), "Orders/2": {}})
    assert store.attachments("Orders/1") == second
    assert store.attachments("Orders/2") == {}
    assert probe.attachment("Orders/1", "it's/a name") is None


def test_marks_come_back_whole_and_by_pipeline_and_destination(connect, probe):
    marks = {
        "log": Mark("00ff10", "0a", '{"v": 1, "é": "\\n"}', "0/16B", "a b"),
        "$t.x": Mark("01"),
    }
    probe.commit(marks={**marks, "$t.x": Mark("00")})
    probe.commit(marks={"$t.x": Mark("01")})
    probe.kill()

    assert connect(pipeline="other").start() == {}
    assert connect(id="other").start() == {}
    assert connect().start() == marks


def test_thousands_of_marks(probe):
    marks = {f"public.table_{i}": Mark("01", "02", "x" * 100) for i in range(3000)}
    probe.commit(marks=marks)
    for round, step in enumerate([1000, 7, 1000]):
        moved = {name: Mark(f"1{round}") for name in [*marks][round::step]}
        probe.commit(marks=moved)
        marks.update(moved)
        assert probe.start() == marks


def prepare_transaction(probe):
    """Commits a few documents, and returns a function that changes them in several writes."""
    kept = {"photo": PNG, "note": TEXT}
    probe.commit(
        {"Orders/1": holding(kept, N=0), "Orders/2": holding(kept), "Orders/3": {"N": 0}},
        {"Orders/1": kept, "Orders/2": kept},
        at(1),
    )

    def run(commits):
        changes = {"Orders/1": {"photo": TEXT, "note": None, "new": PNG}, "Orders/4": {"a": PNG}}
        first = {"Orders/1": holding({"photo": TEXT, "new": PNG}, N=1), "Orders/2": None}
        probe.write({**first, "Orders/4": holding({"a": PNG})}, changes)
        assert probe.load("Orders/2") == [None]
        probe.write({"Orders/2": {"N": 2}, "Orders/3": {"N": 2}, "People/1": {}})
        probe.write({"Orders/3": {"N": 3}, "Orders/4": None})
        if commits:
            probe.commit({"Orders/3": {"N": 4}}, marks=at(2))

    return run


def dump(store):
    return {
        "attachments": [store.attachments(f"Orders/{i}") for i in range(1, 5)],
        **{name: store.documents(name) for name in ("Orders", "People", "weir_undo")},
    }


def test_writes_last_only_with_their_commit(store, connect, probe):
    transact = prepare_transaction(probe)
    before = dump(store)
    transact(commits=False)
    probe.kill()

    second = connect()
    assert second.start() == at(1)
    assert dump(store) == before


def test_a_commit_keeps_all_the_writes_before_it(store, probe):
    prepare_transaction(probe)(commits=True)
    assert probe.start() == at(2)
    assert dump(store) == {
        "attachments": [{"photo": TEXT, "new": PNG}, {}, {}, {}],
        "Orders": {
            "Orders/1": holding({"photo": TEXT, "new": PNG}, N=1),
            "Orders/2": {"N": 2},
            "Orders/3": {"N": 4},
        },
        "People": {"People/1": {}},
        "weir_undo": {},
    }


@pytest.mark.parametrize("successor", ["start", "reset"])
def test_a_stale_writer_is_fenced(store, connect, probe, successor):
    probe.commit({"Orders/1": {"N": 1}}, marks=at(1))
    second = connect()
    second.start() if successor == "start" else second.call("reset")

    with pytest.raises(StoreError, match="has taken over this destination") as refusal:
        probe.commit({"Orders/1": {"N": 2}}, marks=at(2))
    assert refusal.value.kind == "fatal"
    probe.call("close")
    assert second.start() == (at(1) if successor == "start" else {})
    assert store.documents("Orders") == {"Orders/1": {"N": 1}}


def test_reset_leaves_what_was_committed_and_other_pipelines(store, connect, probe):
    other = connect(pipeline="other")
    other.call("reset")
    other.start()
    other.commit(marks=at(7))
    probe.commit(marks={f"table_{i}": Mark("01") for i in range(1000)})
    transact = prepare_transaction(probe)
    before = dump(store)
    transact(commits=False)

    probe.call("close")
    probe.call("reset")
    assert dump(store) == before
    assert store.documents("weir_marks") == {}
    assert (probe.start(), other.start()) == ({}, at(7))


@pytest.mark.parametrize("id", ["Orders/1", "Orders/new"])
@pytest.mark.parametrize("marks", [None, {}], ids=["write", "commit"])
def test_of_two_pipelines_that_change_a_document_one_must_try_again(
    store, connect, probe, id, marks
):
    probe.commit({"Orders/1": {}})
    rival = connect(pipeline="other", timeout="1s" if store.kind == "postgres" else "300ms")
    rival.start()
    probe.load(id)

    def attempt(who, name, **options):
        try:
            who.write({id: {"By": name}}, **options)
            who.commit()
            return [name]
        except StoreError as error:
            assert error.kind == "passing", error
            who.call("close")
            return []

    winners = attempt(rival, "rival") + attempt(probe, "probe", marks=marks, loads=False)
    assert [store.documents("Orders")[id]["By"]] == winners


def test_validate_connects_and_changes_nothing(project, store):
    stage = {"type": "store_probe", "url": store.url}
    project.pipeline(origin={"type": "probe"}, destinations=[stage])
    project.weir("validate", "p.yaml", "--connect", *PLUGIN)
    assert not (project / "target.db").exists()
    assert store.documents("weir_positions") == {}


@pytest.mark.parametrize("store", ["postgres", "ravendb"], indirect=True)
def test_too_long_a_name_of_an_attachment_is_a_record_error(project, store):
    columns = {**LINES["columns"], "N": {"column": "n", "as": "attachment"}}
    shop = Shop(project, store, {**ORDERS, "embedded": [{**LINES, "columns": columns}]})
    shop.apply(*(line("insert", 1, "k" * size, 5, n="a") for size in (505, 504)), status=3)
    assert error_codes(project) == ["too_large"]
    assert [len(name) for name in store.attachments("Orders/1")] == [512]


# The SQL store


@only_sql
def test_reading_and_removing_make_no_table(store, probe):
    assert probe.load("Orders/1") == [None]
    assert probe.list("Orders") == []
    probe.commit({"Orders/1": None})
    assert store.database.tables() == {"weir_offsets"}

    probe.write({"Orders/1": {}})
    probe.start()
    assert store.database.tables() == {"weir_offsets"}


@only_sql
@pytest.mark.parametrize(
    "columns",
    [
        "id integer PRIMARY KEY, doc json",
        "id text, doc json",
        "id text PRIMARY KEY, body json",
        "id text PRIMARY KEY, doc json, owner text NOT NULL",
    ],
)
def test_a_table_of_another_shape_is_refused(store, probe, columns):
    store.database.execute(f'CREATE TABLE "Orders" ({columns})')
    with pytest.raises(StoreError, match='"Orders" exists(.|\n)*Rename the table') as refusal:
        probe.commit({"Orders/1": {}})
    assert refusal.value.kind == "fatal"


@only_sql
def test_a_users_own_table_is_taken(store, probe):
    assert probe.load("Orders/1") == [None]
    probe.commit()
    store.database.execute(
        """CREATE TABLE "Orders" (n integer NOT NULL DEFAULT 7, doc json, id text PRIMARY KEY);
        INSERT INTO "Orders" (id, doc) VALUES ('Orders/1', '{"A": 1}')"""
    )
    assert probe.load("Orders/1") == [{"A": 1}]
    probe.commit({"Orders/1": {"A": 2}, "Orders/2": {}})
    assert store.documents("Orders") == {"Orders/1": {"A": 2}, "Orders/2": {}}


@only_sql
def test_a_renamed_table_makes_way_for_a_new_one(store, probe):
    probe.commit({"Orders/1": {}})
    store.database.execute('ALTER TABLE "Orders" RENAME TO old')
    probe.start()
    probe.commit({"Orders/2": {}})
    assert (store.documents("old"), probe.list("Orders")) == ({"Orders/1": {}}, ["Orders/2"])


def test_two_writers_of_one_sqlite_file_are_refused(project):
    stages = [{"type": type, "url": "sqlite:a.db"} for type in ("sql", "store_probe")]
    project.pipeline(origin={"type": "probe"}, destinations=stages)
    refusal = project.weir("validate", "p.yaml", *PLUGIN, status=2)
    assert "SQLite file" in refusal.stdout + refusal.stderr


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
class TestPostgres:
    def test_the_longest_id_fits_and_a_longer_is_a_record_error(self, store, probe):
        id = "Orders/" + "".join(f"{i * 2654435761 % 2**32:08x}" for i in range(300))[:2041]
        probe.call("check_id", id=id)
        probe.commit({id: expiring(2100)}, {id: {"photo": PNG}})
        assert probe.list("Orders") == [id]
        with pytest.raises(StoreError, match="at most 2048") as refusal:
            probe.call("check_id", id=id + "x")
        assert refusal.value.kind == "record"

    def test_what_jsonb_refuses_is_a_record_error(self, project, store):
        shop = Shop(project, store, {**ORDERS, "columns": {"V": {"column": "v", "as": "json"}}})
        values = ["[1e-16000]", "[1e200000]", "[0.5E-16383]", f"[1{'0' * 140000}]", '"\\u0000"']
        shop.apply(*(order("insert", id, v=each) for id, each in enumerate(values)), status=3)
        assert error_codes(project) == ["invalid_value"] * 4
        assert shop.all() == {"Orders/0": {"V": [Decimal("1e-16000")], "Lines": []}}

    def test_a_table_in_lower_case_is_another(self, store, probe):
        store.database.execute("CREATE TABLE orders (id integer PRIMARY KEY)")
        probe.commit({"Orders/1": {}})
        assert store.documents("Orders") == {"Orders/1": {}}

    def test_round_trips_do_not_grow_with_the_documents(self, store, connect):
        proxy = Proxy(store.database)
        probe = connect(proxy.url)
        probe.start()
        probe.commit({f"Orders/{i}": {} for i in range(1000)})

        proxy.round_trips = 0
        probe.load(*(f"Orders/{i}" for i in range(2000)))
        assert proxy.round_trips <= 2  # The first is BEGIN.
        probe.commit({f"Orders/{i}": {"N": 1} if i % 2 else None for i in range(2000)}, loads=False)
        assert proxy.round_trips < 15
        probe.call("close")
        proxy.close()
        assert len(store.documents("Orders")) == 1000

    def test_expired_documents_are_found_by_an_index(self, store, probe):
        probe.commit({f"Orders/{i}": expiring(2100 + i % 500) for i in range(5000)})
        store.database.execute("ANALYZE")
        assert len(probe.list("Orders", expired_by="2101", limit=100)) == 10
        probe.call("close")
        scans = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname LIKE 'weir_expiry%'"
        probe.running.wait_until(lambda: store.database.query(scans) == [(1,)], timeout=20)


# The ledger


@only_ledger
def test_a_commit_with_its_documents_is_one_write(probe):
    probe.fail_write()
    probe.commit({"Orders/1": holding({"a": PNG}), "People/1": {}}, {"Orders/1": {"a": PNG}}, at(1))
    assert probe.fail_write() == 1


@only_ledger
@pytest.mark.parametrize("lands", [False, True], ids=["lost-request", "lost-reply"])
def test_a_transaction_is_whole_or_undone_whichever_write_fails(store, probe, lands):
    """So is each write of the recovery, which fails in its turn."""
    outcomes = []
    for failing in itertools.count(1):
        probe.commit(dict.fromkeys(["Orders/1", "Orders/2", "Orders/3", "People/1"]))
        transact = prepare_transaction(probe)
        before = dump(store)
        probe.fail_write(failing, lands)
        try:
            transact(commits=True)
            break
        except StoreError as error:
            assert "cut the line" in str(error)

        for step in itertools.chain([1], itertools.repeat(2) if lands else itertools.count(2)):
            probe.fail_write(step, lands)
            try:
                outcomes.append((probe.start(), dump(store)))
                break
            except StoreError as error:
                assert "cut the line" in str(error)
        probe.fail_write()

    # Three writes with undo documents, the commit, and the removal of those.
    n_undone = 3 if lands else 4
    assert outcomes == [(at(1), before)] * n_undone + [(at(2), dump(store))] * (5 - n_undone)


@only_ledger
@pytest.mark.unsanitized
def test_what_is_too_large_for_one_write_takes_several(store, probe):
    def fill(letter):
        return {f"Orders/{i}": {"Text": letter * 2**20} for i in range(18)}

    probe.fail_write()
    probe.commit(fill("a"), marks=at(1))
    assert probe.fail_write(3) == 4
    with pytest.raises(StoreError, match="cut the line"):
        probe.write(dict.fromkeys(fill("a")))
        probe.commit(marks=at(2))
    assert len(store.documents("weir_undo")) > 1

    assert probe.start() == at(1)
    assert store.documents("Orders") == fill("a")
    assert store.documents("weir_undo") == {}


@only_ledger
@pytest.mark.parametrize(
    "change, message",
    [({"version": 2}, "newer weir"), ({"marks": [{"partition": "log"}]}, "missing or damaged")],
)
def test_a_position_that_cannot_be_read_stops_the_run(store, connect, probe, change, message):
    [(id, position)] = store.documents("weir_positions").items()
    assert (position["pipeline"], position["destination"]) == ("shop", "out")
    other = connect(pipeline="other")
    other.start()
    other.commit({id: {**position, **change}})

    with pytest.raises(StoreError, match=message) as refusal:
        probe.start()
    assert refusal.value.kind == "fatal"
