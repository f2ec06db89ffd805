"""A seeded random workload on orders and their lines, in PostgreSQL."""

import operator
import random
import threading
from contextlib import closing
from decimal import Decimal

from psycopg2.errors import DeadlockDetected

# `notes` is stored out of line when it is long, so the log leaves it out of most updates.
SCHEMA = """
    CREATE TABLE orders (id int PRIMARY KEY, customer text, status text NOT NULL, notes text);
    CREATE TABLE order_lines (
        line_id int PRIMARY KEY, order_id int NOT NULL, product text, amount numeric(12,2));
    ALTER TABLE orders ALTER notes SET STORAGE EXTERNAL;
    ALTER TABLE order_lines REPLICA IDENTITY {identity};"""
KEYS = {"orders": "id", "order_lines": "line_id"}


class Shop:
    """Keys come from a small range, so they are used again and again. There is no foreign key: a
    line may come before its order, and outlive it."""

    def __init__(self, source, seed, orders=60, line_identity="FULL", truncates=True):
        self.source, self.seed = source, seed
        self.chance = random.Random(seed)
        self.ranges = {"orders": orders, "order_lines": orders * 4}
        self.transactions = 0
        self.weights = {
            self.insert_order: 20,
            self.update_orders: 20,
            self.rewrite_notes: 4,
            self.delete_order: 5,
            self.renumber_order: 10,
            self.insert_lines: 20,
            self.update_lines: 20,
            self.move_line: 8,
            self.renumber_line: 5,
            self.delete_line: 8,
            self.truncate: 0.1 if truncates else 0,
        }
        source.execute(SCHEMA.format(identity=line_identity))
        with closing(source.connect()) as connection, connection.cursor() as cursor:
            for _ in range(orders):
                self.insert_order(cursor)
                self.insert_lines(cursor)

    def pick(self, table):
        return self.chance.randrange(self.ranges[table])

    def make_notes(self):
        return self.chance.choice([None, "short", *[self.chance.randbytes(1500).hex()] * 4])

    def make_amount(self):
        return Decimal(self.chance.randrange(1, 100_000)) / 100

    def insert_order(self, cursor, id=None):
        cursor.execute(
            "INSERT INTO orders VALUES (%s, %s, 'new', %s) ON CONFLICT DO NOTHING",
            (
                self.pick("orders") if id is None else id,
                self.chance.choice(["Ada", "Zoë", 'the "firm"', None]),
                self.make_notes(),
            ),
        )

    def update_orders(self, cursor):
        first = self.pick("orders")
        cursor.execute(
            "UPDATE orders SET status = %s, customer = %s WHERE id BETWEEN %s AND %s",
            (f"step {self.transactions}", self.chance.choice(["Bo", None]), first, first + 2),
        )

    def rewrite_notes(self, cursor):
        cursor.execute(
            "UPDATE orders SET notes = %s WHERE id = %s", (self.make_notes(), self.pick("orders"))
        )

    def delete_order(self, cursor):
        id = self.pick("orders")
        if self.chance.random() < 0.8:
            cursor.execute("DELETE FROM order_lines WHERE order_id = %s", (id,))
        cursor.execute("DELETE FROM orders WHERE id = %s", (id,))

    def renumber(self, cursor, table):
        """Returns the old key and the new one, if there was such a row."""
        old, new, key = self.pick(table), self.pick(table), KEYS[table]
        cursor.execute(f"DELETE FROM {table} WHERE {key} = %s", (new,))
        cursor.execute(f"UPDATE {table} SET {key} = %s WHERE {key} = %s", (new, old))
        return (old, new) if cursor.rowcount else None

    def renumber_order(self, cursor):
        if keys := self.renumber(cursor, "orders"):
            cursor.execute("UPDATE order_lines SET order_id = %s WHERE order_id = %s", keys[::-1])
            if self.chance.random() < 0.5:
                self.insert_order(cursor, keys[0])

    def insert_lines(self, cursor):
        order = self.pick("orders")
        for _ in range(self.chance.randint(1, 4)):
            cursor.execute(
                "INSERT INTO order_lines VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
                (self.pick("order_lines"), order, f"item {self.transactions}", self.make_amount()),
            )

    def update_lines(self, cursor):
        cursor.execute(
            "UPDATE order_lines SET amount = amount + %s WHERE order_id = %s",
            (self.make_amount(), self.pick("orders")),
        )

    def move_line(self, cursor):
        cursor.execute(
            "UPDATE order_lines SET order_id = %s WHERE line_id = %s",
            (self.pick("orders"), self.pick("order_lines")),
        )

    def renumber_line(self, cursor):
        self.renumber(cursor, "order_lines")

    def delete_line(self, cursor):
        cursor.execute("DELETE FROM order_lines WHERE line_id = %s", (self.pick("order_lines"),))

    def truncate(self, cursor):
        cursor.execute(f"TRUNCATE {self.chance.choice(['order_lines', 'orders, order_lines'])}")

    def transact(self, cursor):
        cursor.execute("BEGIN")
        count = self.chance.choice([1, 1, 2, 3, 8])
        for change in self.chance.choices(list(self.weights), self.weights.values(), k=count):
            change(cursor)
        cursor.execute("COMMIT")
        self.transactions += 1

    def trade(self, transactions):
        with closing(self.source.connect()) as connection, connection.cursor() as cursor:
            for _ in range(transactions):
                try:
                    self.transact(cursor)
                except DeadlockDetected:
                    # A truncate can meet a copy that reads the tables in the other order.
                    cursor.execute("ROLLBACK")

    def trade_under_kills(self, project, observe, check=lambda: None):
        """Trades while the pipeline is killed again and again, and then lets it catch up.
        `observe` returns what the target holds, or anything else that changes with it.
        `check` runs after each kill."""
        is_over, failures = threading.Event(), []

        def keep_trading():
            try:
                while not is_over.wait(0.02):
                    self.trade(10)
            except Exception as failure:
                failures.append(failure)

        trader = threading.Thread(target=keep_trading)
        trader.start()
        try:
            for _ in project.kill_after_progress(observe, operator.ne, self.seed):
                assert not failures, failures
                check()
        finally:
            is_over.set()
            trader.join()
        assert not failures, failures
        project.run("--once")

    def rows(self, table):
        """Each row as a dictionary, by its key."""
        with closing(self.source.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {table}")
            names = [column.name for column in cursor.description]
            return {row[0]: dict(zip(names, row)) for row in cursor}
