"""The tests' databases, as Debian's ODBC drivers reach them."""

import copy

DRIVERS = {"sqlite": "SQLite3", "postgres": "PostgreSQL Unicode", "mysql": "MariaDB Unicode"}


def attributes_of(database, **overrides):
    attributes = {"Driver": DRIVERS[database.kind]}
    if database.kind == "sqlite":
        return {**attributes, "Database": database.path, **overrides}
    user = "postgres" if database.kind == "postgres" else "root"
    attributes.update(Server="127.0.0.1", Port=database.server.port, Database=database.name)
    return {**attributes, "Uid": user, **overrides}


def odbc_url(database, **overrides):
    attributes = attributes_of(database, **overrides)
    attributes["Driver"] = f"{{{attributes['Driver']}}}"
    return "odbc:" + ";".join(f"{name}={value}" for name, value in attributes.items())


def through_odbc(database):
    """The same database with another `url`. The test's own client still reaches it directly."""
    twin = copy.copy(database)
    twin.url = odbc_url(database)
    twin.connect, twin.execute = database.connect, database.execute
    return twin
