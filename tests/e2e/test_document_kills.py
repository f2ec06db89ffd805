"""Under kill -9, documents end up equal to a join on the source, with all that patches counted."""

import pytest

from document_stores import LEDGER_STORES, STORES, parse
from shop import Shop

# An order counts its own changes, and takes its lines along: after it, as a foreign key would.
TRIGGERS = """
    ALTER TABLE orders ADD revision int NOT NULL DEFAULT 1;
    CREATE FUNCTION revise() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN NEW.revision = OLD.revision + 1; RETURN NEW; END';
    CREATE FUNCTION cascade() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN DELETE FROM order_lines WHERE order_id = OLD.id; RETURN NULL; END';
    CREATE TRIGGER revise BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION revise();
    CREATE TRIGGER cascade AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION cascade()"""

# Only an order that is new to the store takes the source's count, since a copy has no history.
ORDER_PATCH = """
    if not old then this.Count = row.revision - 1
    elseif old.Id ~= row.id then this.Count = old.Count end
    this.Count = this.Count + 1
    this.Total = this.Total or 0
"""
LINE_PATCH = "this.Total = weir.decimal(this.Total or 0) + row.amount - (old and old.Amount or 0)\n"

# Lines with no order are in a stub.
JOIN = """
    SELECT 'Orders/' || coalesce(id, order_id), (
        jsonb_build_object('Lines', coalesce(lines, '[]'), 'Total', coalesce(total, 0))
        || CASE WHEN id IS NULL THEN '{"@metadata": {"@stub": true}}' ELSE jsonb_build_object(
            'Id', id, 'Customer', customer, 'Status', status, 'Notes', notes, 'Count', revision) END
    )::text
    FROM orders FULL JOIN (
        SELECT order_id, sum(amount) AS total, jsonb_agg(jsonb_build_object(
            'LineId', line_id, 'Product', product, 'Amount', amount) ORDER BY line_id) AS lines
        FROM order_lines GROUP BY order_id) grouped ON order_id = id"""


def describe_pipeline(project, source, store, order_patch="", line_patch="", **options):
    lines = {
        "source_table": "order_lines",
        "property": "Lines",
        "key": ["line_id"],
        "join": ["order_id"],
        "columns": {"LineId": "line_id", "Product": "product", "Amount": "amount"},
        "patch": LINE_PATCH + line_patch,
        "on_delete": {"patch": "this.Total = weir.decimal(this.Total) - old.Amount"},
    }
    orders = {
        "name": "Orders",
        "source_table": "orders",
        "columns": {"Id": "id", "Customer": "customer", "Status": "status", "Notes": "notes"},
        "patch": ORDER_PATCH + order_patch,
        "embedded": [lines],
    }
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        destinations=[{"type": "document", "url": store.url, "collections": [orders], **options}],
    )


def check_totals(store):
    for id, order in store.documents("Orders").items():
        assert order["Total"] == sum(line["Amount"] for line in order["Lines"]), id


def check_equal(project, source, store):
    found = store.documents("Orders")
    for order in found.values():
        order["Lines"].sort(key=lambda line: line["LineId"])
        if "@metadata" in order:
            order.pop("Count", None)  # A stub keeps what patches made of the row that has left it.
    expected = {id: parse(text) for id, text in source.query(JOIN)}

    assert project.errors() == []
    for id in sorted({*found, *expected}):
        assert found.get(id) == expected.get(id), id
    assert max(order.get("Count", 0) for order in expected.values()) > 1
    assert store.documents("weir_undo") == {}


def test_kills_while_the_source_trades(project, source, store):
    shop = Shop(source, seed=STORES.index(store.kind))
    source.execute(TRIGGERS)
    describe_pipeline(project, source, store)

    shop.trade_under_kills(project, lambda: store.documents("Orders"), lambda: check_totals(store))
    check_equal(project, source, store)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "store, first",
    [*((kind, "order_lines") for kind in STORES), ("sqlite", "orders")],
    indirect=["store"],
)
def test_kills_in_a_first_copy_that_outgrows_memory(project, source, store, first):
    """The source trades between the kills, so the two tables are copied as of different times."""
    shop = Shop(source, seed=7, truncates=False)
    last = 2500
    source.execute(
        f"""{TRIGGERS};
        INSERT INTO orders SELECT n, 'Cy', 'old', repeat(md5(n::text), 400)
            FROM generate_series(1000, {last}) n;
        INSERT INTO order_lines SELECT n, n, 'ballast', n / 100.0
            FROM generate_series(1000, {last}) n"""
    )
    if first == "orders":
        source.execute(
            f"""CREATE SCHEMA shop; ALTER TABLE order_lines SET SCHEMA shop;
            ALTER DATABASE {source.name} SET search_path = public, shop"""
        )

    def kill_at_the_end_of(table):
        key, patch = ("id", "order_patch") if table == "orders" else ("line_id", "line_patch")
        stall = f"if row.{key} == {last} then print('stalled') while true do end end"
        describe_pipeline(project, source, store, max_steps=10**12, **{patch: stall})
        running = project.start()
        running.wait_until(lambda: "stalled" in running.log)
        running.kill()
        shop.trade(100)

    kill_at_the_end_of(first)
    assert store.documents("Orders") == {}
    for _ in range(2):
        kill_at_the_end_of("orders" if first == "order_lines" else "order_lines")
        if store.kind in LEDGER_STORES:
            assert store.documents("weir_undo") != {}
    assert f"Orders/{last}" in store.documents("Orders")

    describe_pipeline(project, source, store)
    project.run("--once")
    check_equal(project, source, store)
