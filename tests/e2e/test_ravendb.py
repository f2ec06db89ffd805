"""What is RavenDB's own in its store. test_document_stores.py has the rest."""

from contextlib import closing

import pytest

from changes import error_codes
from document_stores import RavenStore, StoreError, StoreProbe
from documents import Shop, line, order
from http_stand_in import Reply
from probe import PLUGIN
from ravendb_stand_in import RavenDb, exception


@pytest.fixture
def raven():
    with closing(RavenDb()) as server:
        yield server


@pytest.fixture
def probe(project, raven):
    with closing(StoreProbe(project / "probe", raven.url)) as probe:
        probe.start()
        yield probe


def is_batch(request):
    return request.path[-1] == "bulk_docs"


def put(raven, id, metadata, **members):
    raven.apply([{"Type": "PUT", "Id": id, "Document": {**members, "@metadata": metadata}}])


def test_the_collection_is_added_and_the_servers_metadata_is_not_read(raven, probe):
    metadata = {"@expires": "2031-01-02T03:04:05.0000000Z", "Owner": "x"}
    documents = {"Orders/1": {}, "Orders/2": {"a": {"@metadata": 1}, "@metadata": metadata}}

    probe.commit(documents)

    assert raven.stored["orders/1"].body == {"@metadata": {"@collection": "Orders"}}
    assert raven.stored["orders/2"].body["@metadata"] == {**metadata, "@collection": "Orders"}
    assert probe.load(*documents) == [*documents.values()]


def test_ids_ignore_case(probe):
    probe.commit({"Orders/Zoë": {"a": 1}})

    assert probe.ignores_case
    assert probe.load("ORDERS/ZOË") == [{"a": 1}]
    assert probe.list("orders") == ["Orders/Zoë"]


def test_a_load_is_one_request_on_the_one_connection(raven, probe):
    ids = [f"Orders/{number:0400}" for number in range(200)]
    probe.commit({ids[7]: {"a": 1}})
    before = len(raven.requests)

    assert probe.load(*ids) == [None] * 7 + [{"a": 1}] + [None] * 192
    assert len(raven.requests) == before + 1
    assert len({request.peer for request in raven.requests}) == 1


def test_ids_and_names_stay_text_in_a_query(probe):
    id, name = "A&id=b/../#%41+ ?", "../x&name=y"
    content = ("text/plain", b"\r\n--boundary\r\n\r\n--")
    probe.commit({id: {}, "A&id=b/z": {}}, {id: {name: content, "empty": ("text/plain", b"")}})

    assert probe.attachment(id, name) == content
    assert probe.attachment(id, "empty") == ("text/plain", b"")
    assert probe.list("A&id=b", after=id) == ["A&id=b/z"]


def test_expired_documents_are_found_past_a_page_of_others(probe):
    expired = {"@metadata": {"@expires": "2001-01-02T03:04:05.0000000Z"}}
    probe.commit({f"Orders/{n}": expired if n in (4, 8, 9) else {} for n in range(10)})

    found = probe.list("Orders", expired_by="2002-01-01T00:00:00.0000000Z", limit=2)

    assert found == ["Orders/4", "Orders/8"]


def test_removing_what_was_removed_before_is_no_conflict(raven, probe):
    for document in {"a": 1}, None, None:
        probe.commit({"Orders/1": document})

    assert raven.stored["orders/1"] is None


@pytest.mark.parametrize("id", ["Orders/", "Orders/1|", "Orders/" + "é" * 253])
def test_an_id_that_the_server_would_change_or_refuse_is_a_records_error(probe, id):
    with pytest.raises(StoreError, match="RavenDB") as refusal:
        probe.call("check_id", id=id)

    assert refusal.value.kind == "record"
    probe.call("check_id", id="Orders/" + "x" * 505)


def test_a_document_of_another_collection_stops_the_run_and_its_batch(raven, probe):
    put(raven, "Orders/2", {"@collection": "Invoices"})

    with pytest.raises(StoreError, match="from 'Invoices' to 'Orders'") as refusal:
        probe.commit({"Orders/1": {}, "Orders/2": {}})

    assert refusal.value.kind == "fatal"
    assert "orders/1" not in raven.stored


@pytest.mark.parametrize(
    "reply, kind",
    [
        (exception("Sparrow.Server.Exceptions.DiskFullException", "no room"), "passing"),
        (
            exception("Raven.Client.Exceptions.Database.DatabaseDisabledException", "", 503),
            "passing",
        ),
        (Reply(403, {"Type": "InvalidAuth", "Message": "no access"}), "fatal"),
        (Reply(201, b"<html>"), "fatal"),
    ],
    ids=["disk-full", "disabled", "forbidden", "not-ravendb"],
)
def test_failures_are_classified(raven, probe, reply, kind):
    raven.inject(reply, is_batch)

    with pytest.raises(StoreError, match=f"status {reply.status}") as failure:
        probe.commit({"Orders/1": {}})

    assert failure.value.kind == kind


def test_a_batch_that_is_sent_again_after_a_lost_reply_counts_once(raven, probe):
    probe.commit({"Orders/1": {"Count": 1}})
    raven.inject(raven.lose_reply, is_batch)

    with pytest.raises(StoreError) as failure:
        probe.commit({"Orders/1": {"Count": 2}})

    assert failure.value.kind == "passing"
    probe.start()
    assert probe.load("Orders/1") == [{"Count": 2}]


@pytest.mark.parametrize(
    "path, advice",
    [
        ("", "/databases/NAME"),
        ("/databases/shop/docs", "/databases/NAME"),
        ("/databases/x", "Create"),
    ],
)
def test_validate_tells_of_a_wrong_database(project, raven, path, advice):
    stage = {"type": "store_probe", "url": raven.address + path}
    project.pipeline(origin={"type": "probe"}, destinations=[stage])

    assert advice in project.weir("validate", "p.yaml", "--connect", *PLUGIN, status=2).stdout


def test_rows_that_the_server_would_refuse_or_merge_are_record_errors(project, raven):
    shop = Shop(project, RavenStore(raven))
    shop.configure_lines(columns={"K": "line_id", "F": {"column": "f", "as": "attachment"}})
    shop.configure(key=["id"])

    shop.apply(order(1, "a"), order(1, "A"), line(1, "a", "k" * 510, f="x"), status=3)

    assert error_codes(project) == ["duplicate_key", "too_large"] and shop.ids() == ["Orders/a"]
