"""The rows that workloads move."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta

CREATE_TABLE = """
    CREATE TABLE orders (
        id bigint PRIMARY KEY, customer_id int NOT NULL, status varchar(16) NOT NULL,
        quantity int, price numeric(12,2), discount double precision, is_gift boolean,
        created_at timestamp, email varchar(80), note text)
"""
STATUSES = ["new", "paid", "packed", "shipped", "delivered", "returned"]


def generate(count: int) -> Iterator[dict[str, object]]:
    chance = random.Random(1)
    start = datetime(2024, 1, 1)
    for number in range(1, count + 1):
        customer = chance.randrange(1, 100_000)
        yield {
            "id": number,
            "customer_id": customer,
            "status": chance.choice(STATUSES),
            "quantity": chance.randrange(1, 20),
            "price": chance.randrange(100, 100_000) / 100,
            "discount": chance.randrange(500) / 1000,
            "is_gift": chance.random() < 0.1,
            "created_at": str(start + timedelta(seconds=chance.randrange(365 * 86400))),
            "email": f"customer{customer}@example.com",
            "note": chance.randbytes(16).hex(),
        }
