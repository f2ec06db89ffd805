"""The files in pipelines/streamsets, on real databases."""

import os

from changes import rows
from harness import ROOT

EXAMPLES = ROOT / "pipelines/streamsets"


def run(project, name, **urls):
    project.weir("run", EXAMPLES / name, "--once", "--state", "state", env={**os.environ, **urls})


def test_dimension_table(project, source, target):
    source.execute(
        """
        CREATE TABLE customers (customer_id integer, name text, city text, version serial);
        INSERT INTO customers VALUES (10, 'Ann', 'Bern'), (20, 'Bo', 'Rome'), (20, 'Bo', 'Riga')"""
    )
    target.execute(
        """
        CREATE TABLE dim_customer (customer_id int PRIMARY KEY, name text, city text, note text);
        INSERT INTO dim_customer VALUES (10, 'Ann', 'Oslo', 'kept')"""
    )
    run(project, "dimension-table.yaml", SOURCE_URL=source.url, TARGET_URL=target.url)
    assert rows(target, "dim_customer") == [(10, "Ann", "Bern", "kept"), (20, "Bo", "Riga", None)]

    source.execute("INSERT INTO customers VALUES (20, 'Bob', 'Riga'), (30, 'Cy', NULL)")
    run(project, "dimension-table.yaml", SOURCE_URL=source.url, TARGET_URL=target.url)
    assert rows(target, "dim_customer", "name") == [("Ann",), ("Bob",), ("Cy",)]


def test_flatten_binlog(project, mysql_source, sqlite):
    mysql_source.execute(
        """CREATE TABLE orders (id int PRIMARY KEY, qty int);
        INSERT INTO orders VALUES (1, 1), (2, 1)"""
    )
    run(project, "flatten-binlog.yaml", MYSQL_URL=mysql_source.url, TARGET_URL=sqlite.url)
    mysql_source.execute(
        """INSERT INTO orders VALUES (3, 1); UPDATE orders SET qty = 5 WHERE id = 1;
        DELETE FROM orders WHERE id = 2"""
    )
    run(project, "flatten-binlog.yaml", MYSQL_URL=mysql_source.url, TARGET_URL=sqlite.url)
    assert rows(sqlite, "orders") == [(1, 5), (3, 1)]
