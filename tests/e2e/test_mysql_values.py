"""Each of MySQL's and MariaDB's types gives the same value in a snapshot and in the stream, and it
is the one that the server shows."""

import ipaddress
import json
import random
import struct
import uuid
from contextlib import closing, contextmanager

import pytest
from pymysql.converters import escape_string

from mysql_values import BYTES, DOUBLE, FLOAT, INSTANT, NUMBER, TEXT, Kind
from mysql_values import capture, check_columns, read_changes, replay, run


@contextmanager
def server_setting(database, name, value):
    database.execute(f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        database.execute(f"SET GLOBAL {name} = DEFAULT")


@pytest.fixture(params=["DEFAULT", "FULL"])
def database(request, mysql_source):
    with server_setting(mysql_source, "binlog_row_metadata", request.param):
        yield mysql_source


def only_on(release):
    return pytest.mark.parametrize("mysql_source", [release], indirect=True)


def quote(text):
    return f"'{escape_string(text)}'"


def random_real(rng, code):
    while True:
        (real,) = struct.unpack(code, rng.randbytes(struct.calcsize(code)))
        if real - real == 0:
            return real


def reals(rng, code, exponents):
    values = [0.1, -0.0, 0.0, 1.0, 1e15, 1e16, 123456789012345.6, 1234567890123456.7, 1e-15, 1e-16]
    values += [16777216.0, 3.4028234663852886e38, -1.2345678901234567e-15]
    values += [2.0**exponent for exponent in exponents]
    values += [random_real(rng, code) for _ in range(150)]
    values += [rng.uniform(-1, 1) * 10 ** rng.randint(-18, 18) for _ in range(200)]
    values += [round(rng.uniform(0, 1000), rng.randint(0, 4)) for _ in range(50)]
    return [f"{value:.17e}" for value in values]


def doubles(rng):
    return ["1.7976931348623157e308", *reals(rng, "d", [*range(-1074, 1024, 13), *range(-60, 70)])]


def decimals(rng, precision, scale):
    def spell(digits, sign):
        digits = str(digits).zfill(precision + 1)
        return f"{sign}{digits[: len(digits) - scale]}.{digits[len(digits) - scale :]}".rstrip(".")

    numbers = [0, 1, 10**precision - 1, 10 ** (precision - 1)]
    numbers += [rng.randrange(10 ** rng.randint(1, precision)) for _ in range(10)]
    return [spell(number, sign) for number in numbers for sign in ("", "-")]


def test_numbers(project, database):
    rng = random.Random(1)
    columns = [("YEAR", NUMBER, ["0", "1901", "2000", "2155"])]
    for type_, bits in dict(TINYINT=8, SMALLINT=16, MEDIUMINT=24, INT=32, BIGINT=64).items():
        half = 2 ** (bits - 1)
        numbers = [0, 1, half - 1, half, half + 1, 2 * half - 1, rng.randrange(2 * half)]
        columns += [
            (type_, NUMBER, [str(n - half) for n in numbers]),
            (f"BIT({bits - 3})", NUMBER, [str(n // 8) for n in numbers]),
            (f"{type_} UNSIGNED", NUMBER, [str(n) for n in numbers]),
            (f"BIT({bits})", NUMBER, [str(n) for n in numbers]),
            (f"{type_}(22) ZEROFILL", NUMBER, [str(n) for n in numbers]),
        ]
    sizes = [(1, 0), (1, 1), (9, 0), (9, 9), (10, 1), (18, 9), (30, 30), (65, 0), (65, 30)]
    sizes += [(whole + scale, scale) for whole, scale in zip(range(2, 20), range(19, 1, -1))]
    columns += [(f"DECIMAL({p},{s})", NUMBER, decimals(rng, p, s)) for p, s in sizes]
    columns += [
        ("DECIMAL(8,2) ZEROFILL", NUMBER, ["0", "0.05", "10.5"]),
        ("DECIMAL(8,0) ZEROFILL", NUMBER, ["0", "100"]),
        ("FLOAT", FLOAT, reals(rng, "f", range(-149, 128))),
        ("FLOAT(9,3) ZEROFILL", FLOAT, ["0.1", "123456.789"]),
        ("DOUBLE", DOUBLE, doubles(rng)),
        ("DOUBLE(20,3) UNSIGNED", DOUBLE, ["0.1", "1.005", "123456789012345.678"]),
    ]
    check_columns(project, database, columns)


def time_columns():
    rng = random.Random(2)

    def clock(hours):
        minute, second, fraction = rng.randrange(60), rng.randrange(60), rng.randrange(10**6)
        return f"{rng.randrange(hours)}:{minute}:{second}.{fraction:06}"

    def day(first, last):
        return f"{rng.randint(first, last)}-{rng.randint(1, 12)}-{rng.randint(1, 28)}"

    dates = ["0000-00-00", "1987-00-00", "2021-02-31", "0001-01-01", "9999-12-31"]
    dates += [day(1000, 9999) for _ in range(30)]
    times = ["838:59:59", "00:00:00", "00:00:01", "100:00:00", "838:59:58.999999"]
    times += [f"00:00:00.{1:0{digits}}" for digits in range(1, 7)] + [clock(838) for _ in range(15)]
    datetimes = ["0000-00-00 00:00:00"] + [f"{date} {clock(23)}" for date in dates]
    instants = ["0000-00-00 00:00:00", "1970-01-01 05:45:01", "2038-01-19 08:59:07"]
    instants += ["1970-01-01 05:45:00.5", "2000-02-29 12:00:00"]
    instants += [f"{day(1971, 2037)} {clock(24)}" for _ in range(30)]

    columns = [("DATE", TEXT, dates)]
    for scale in range(7):
        columns += [
            (f"TIME({scale})", TEXT, times + [f"-{time}" for time in times]),
            (f"DATETIME({scale})", TEXT, datetimes),
            (f"TIMESTAMP({scale})", INSTANT, instants),
        ]
    return [(type_, kind, list(map(quote, values))) for type_, kind, values in columns]


def test_times(project, database):
    check_columns(project, database, time_columns())


@only_on("mariadb")
def test_times_in_the_old_formats(project, database):
    with server_setting(database, "mysql56_temporal_format", "OFF"):
        check_columns(project, database, time_columns())
    assert "mariadb-5.3" in database.query("SHOW CREATE TABLE t")[0][1]


def labels(type_, names):
    return f"{type_}({', '.join(map(quote, names))})"


def test_strings(project, database):
    rng = random.Random(3)
    texts = [quote(text) for text in ["", " a  ", "a\0", "\t", "é€", "†Ġ", "? 水", "🐟" * 5]]
    blobs = [f"X'{digits}'" for digits in ["", "00", "6120", "ff0000", "00ff", "01020304"]]
    shapes = ["POINT(1 2)", "LINESTRING(0 0, 1.5 -2)", "GEOMETRYCOLLECTION(POINT(0 0))"]
    columns = [
        ("GEOMETRY", BYTES, [f"ST_GeomFromText('{shape}', 3857)" for shape in shapes]),
        ("CHAR(0)", TEXT, ["''"]),
        ("CHAR(255)", TEXT, [*texts, "REPEAT('🐟', 255)"]),
        ("CHAR(64)", TEXT, texts),
        ("POINT", BYTES, ["POINT(0, 0)"]),
        ("VARCHAR(255) CHARACTER SET latin1", TEXT, [*texts, "REPEAT('ÿ', 255)"]),
        ("VARCHAR(256) CHARACTER SET latin1", TEXT, [*texts, "REPEAT('ÿ', 256)"]),
        ("BINARY(4)", BYTES, blobs),
        ("BINARY(16)", BYTES, blobs),
        ("VARBINARY(300)", BYTES, blobs),
        (labels("ENUM", ["3", "1", "", "it's", "a,b", "\\"]), TEXT, list("0123456")),
        (labels("ENUM", [f"n{i}" for i in range(300)]), TEXT, ["1", "255", "256", "300"]),
        (labels("SET", ["", "a", "b"]), TEXT, list("01234567")),
    ]
    for size, length in [("TINY", 63), ("", 16000), ("MEDIUM", 70000), ("LONG", 70000)]:
        columns += [
            (f"{size}TEXT", TEXT, [*texts, f"REPEAT('🐟', {length})"]),
            (f"{size}BLOB", BYTES, [*blobs, f"REPEAT(X'00ff', {length})"]),
        ]
    for count in [8, 9, 24, 32, 33, 64]:
        masks = [0, 2**count - 1, 2 ** (count - 1), rng.getrandbits(count)]
        columns += [(labels("SET", [f"l{i}" for i in range(count)]), TEXT, list(map(str, masks)))]
    for charset in ["latin1", "utf8mb3", "sjis", "ucs2", "utf16", "utf16le", "utf32"]:
        names = ["§", "x ÷"]
        types = ["CHAR(6)", "CHAR(130)", "VARCHAR(6)"]
        columns += [(f"{type_} CHARACTER SET {charset}", TEXT, texts) for type_ in types]
        columns += [
            (f"{labels(type_, names)} CHARACTER SET {charset}", TEXT, list("0123"))
            for type_ in ["ENUM", "SET"]
        ]
    check_columns(project, database, columns, "ENGINE = MyISAM")


def test_labels_that_show_create_table_loses(project, database):
    columns = [(labels(type_, ["🐟", "a"]), TEXT, list("123")) for type_ in ["ENUM", "SET"]]
    check_columns(project, database, columns)


@only_on("mariadb")
def test_types_of_mariadb(project, database):
    rng = random.Random(4)
    uuids = [uuid.UUID(int=0), uuid.UUID(int=1 << 120), uuid.UUID(int=2**128 - 1)]
    uuids += [uuid.UUID(int=rng.getrandbits(128), version=v) for v in [1, 2, 3, 4, 5]]
    uuids += ["018f4e2a-7b1c-7def-8123-456789abcd00"]
    addresses = ["::ffff:1.2.3.4", "::ffff:0.0.0.0", "::fffe:1.2.3.4"] + [
        ":".join(f"{rng.randrange(1, 2**16) * (mask >> i & 1):x}" for i in range(8))
        for mask in range(256)
    ]
    short = [ipaddress.IPv4Address(n) for n in [0, 10 << 24, 2**32 - 1, rng.getrandbits(32)]]
    long = ["''", "'short'", "REPEAT('é', 250)"]
    columns = [
        ("UUID", TEXT, [f"'{each}'" for each in uuids]),
        ("INET6", TEXT, [f"'{each}'" for each in addresses]),
        ("INET4", TEXT, [f"'{each}'" for each in short]),
        ("VARCHAR(255) COMPRESSED CHARACTER SET latin1", TEXT, long),
        ("VARCHAR(254) COMPRESSED CHARACTER SET latin1", TEXT, long),
        ("TEXT COMPRESSED", TEXT, long),
        ("LONGBLOB COMPRESSED", BYTES, [*long, "REPEAT('weir', 50000)"]),
        ("VARBINARY(600) COMPRESSED", BYTES, long),
        ("YEAR(2)", Kind("YEAR({})", NUMBER.agrees), ["1970", "2000", "2069", "1901", "2155"]),
    ]
    with server_setting(database, "log_bin_compress", "ON"):
        check_columns(project, database, columns)


KEYS = ["", "a", "b", "ab", "a b", "é", 'q"\\', "last", "0", "x.y[1]", "\n", "🐟", "$"]


def random_document(rng, depth):
    choice = rng.randrange(5 if depth > 0 else 2)
    if choice == 0:
        return rng.choice([None, True, False, 0.5, -1e-20, "", '\0\b\x1f\x7f"\\/é🐟', "x" * 200])
    if choice == 1:
        return rng.choice([1, -1]) * 2 ** rng.choice([0, 15, 16, 31, 32, 63]) - rng.randrange(2)
    if choice == 2:
        return [random_document(rng, depth - 1) for _ in range(rng.randrange(5))]
    return {key: random_document(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(6))}


def test_json(project, database):
    rng = random.Random(5)
    documents = [random_document(rng, 4) for _ in range(100)]
    documents += [
        2**64 - 1,
        {"long": "x" * 70000, "rest": documents[:]},
        list(range(-40000, 40000, 3)),
    ]
    values = [quote(json.dumps(each, ensure_ascii=False)) for each in documents]
    values += [quote("[" * 30 + "]" * 30), f"JSON_ARRAY({', '.join(doubles(rng))})"]
    if not database.server.is_mariadb:
        values += [
            quote("[" * 100 + "]" * 100),
            "JSON_ARRAY(0.50, -12345678901234567890.000000001, CAST(0 AS DECIMAL(5,2)), -0.001)",
            "JSON_ARRAY(DATE '2020-02-29', TIME '-838:59:58.5', TIMESTAMP '9999-12-31 1:2:3.04')",
            "JSON_ARRAY(b'101', X'', "
            + ", ".join(f"REPEAT(X'fe', {n})" for n in [56, 57, 58, 114])
            + ")",
        ]
    check_columns(project, database, [("JSON", TEXT, values)])


def list_paths(document, path="$"):
    """Those of each part of a document, and of some places beside them."""
    if isinstance(document, dict):
        steps = {f".{json.dumps(key, ensure_ascii=False)}": document.get(key) for key in KEYS}
    elif isinstance(document, list):
        steps = {f"[{i}]": item for i, item in enumerate([*document, None, None])}
        steps |= {"[last]": None, "[last-1]": None, "[last-9]": None}
    else:
        steps = {} if document is None else {"[0]": None, "[1]": None}
    for step, item in steps.items():
        yield path + step
        yield from list_paths(item, path + step)


@only_on("8.4")
def test_partial_json_updates(project, database):
    rng = random.Random(6)
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, doc0 JSON, step INT, doc1 JSON)")
    run(project, database, "stream")

    expected = []
    with closing(database.connect()) as connection, connection.cursor() as cursor:

        def change(sql, *parameters):
            cursor.execute(sql, parameters)
            cursor.execute("SELECT doc0, doc1 FROM t")
            expected.append(cursor.fetchone())

        cursor.execute("SET binlog_row_value_options = PARTIAL_JSON")
        for step in range(200):
            if step % 20 == 0:
                # The server logs a whole document if that is shorter.
                start = {key: random_document(rng, 3) for key in KEYS[:6]}
                start["padding"] = "x" * (70000 if step == 20 else 2000)
                change(
                    "REPLACE t VALUES (1, %s, %s, %s)", json.dumps(start), step, json.dumps([start])
                )
                continue
            index = rng.randrange(2)
            expression, paths = f"doc{index}", list(list_paths(json.loads(expected[-1][index])))
            parameters = []
            for _ in range(rng.randint(1, 4)):
                function = rng.choice(["JSON_SET", "JSON_SET", "JSON_REPLACE", "JSON_REMOVE"])
                parameters.append(rng.choice(paths))
                if function == "JSON_REMOVE":
                    expression = f"{function}({expression}, %s)"
                else:
                    expression = f"{function}({expression}, %s, CAST(%s AS JSON))"
                    parameters.append(json.dumps(random_document(rng, 2)))
            change(f"UPDATE t SET step = {step}, doc{index} = {expression}", *parameters)
        cursor.execute("SHOW BINARY LOGS")
        cursor.execute(f"SHOW BINLOG EVENTS IN '{cursor.fetchall()[-1][0]}'")
        assert sum(event[2] == "Update_rows_partial" for event in cursor.fetchall()) >= 150

    run(project, database, "stream")
    rows = [change["row"] for change in read_changes(project, "stream")]
    assert len(rows) == len(expected)
    for row, documents in zip(rows, expected):
        assert (row["doc0"], row["doc1"]) == documents, row["step"]


def test_a_char_is_never_padded(project, database):
    stream, snapshot = capture(
        project,
        database,
        "CREATE TABLE t (id INT PRIMARY KEY, a CHAR(5), b CHAR(5) CHARACTER SET utf16)",
        "SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'; INSERT INTO t VALUES (1, ' a', '†')",
    )
    assert replay(stream) == replay(snapshot) == {("t", 1): dict(id=1, a=" a", b="†")}


def test_generated_and_hidden_columns(project, database):
    indexes = (
        "UNIQUE (body), UNIQUE (body, n)"
        if database.server.is_mariadb
        else "INDEX ((n * 2)), INDEX ((CAST(doc AS UNSIGNED ARRAY))), INDEX ((LEFT(body, 3)))"
    )
    stream, snapshot = capture(
        project,
        database,
        "CREATE TABLE t (id INT PRIMARY KEY, n INT UNSIGNED, twice BIGINT AS (n * 2) VIRTUAL,"
        " body TEXT, loud VARCHAR(9) AS (UPPER(body)) STORED, lean TEXT AS (REVERSE(body)) VIRTUAL,"
        f" shy INT INVISIBLE, doc JSON, {indexes})",
        "INSERT INTO t (id, n, body, shy, doc) VALUES (1, 2, 'ab', 7, '[1]'), (2, 3, 'c', 8, '[]');"
        "UPDATE t SET n = 4 WHERE id = 1; UPDATE t SET body = 'ef' WHERE id = 1;"
        "DELETE FROM t WHERE id = 2",
    )
    row = dict(id=1, n=4, twice=8, body="ef", loud="EF", lean="fe", shy=7, doc="[1]")
    assert replay(stream) == replay(snapshot) == {("t", 1): row}


@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
def test_columns_that_an_image_lacks_are_absent(project, database, image):
    spare = ", ".join(f"s{i} INT" for i in range(9))
    stream, _ = capture(
        project,
        database,
        f"CREATE TABLE t (body TEXT, {spare}, id INT PRIMARY KEY, n INT, tail CHAR(3))",
        "INSERT INTO t (body, id, n, tail) VALUES ('long', 1, 2, 'old');"
        f"SET binlog_row_image = {image}; UPDATE t SET n = NULL, tail = 'new'; DELETE FROM t",
    )
    rest = {f"s{i}": None for i in range(9)} if image == "NOBLOB" else {}
    after = {**rest, "id": 1, "n": None, "tail": "new"}
    assert {"id": 1, **stream[1]["row"]} == after
    assert stream[2]["row"] == (after if image == "NOBLOB" else {"id": 1})


def list_characters(database, charset, width):
    """The bytes of each character of a character set that is not Unicode's."""
    digits = " UNION ALL ".join(f"SELECT '{byte:02X}' h" for byte in range(256))
    forms = ["SELECT h FROM b", "SELECT CONCAT(b.h, c.h) FROM b, b c WHERE b.h >= '80'"][:width]
    if width == 3:
        forms.append("SELECT CONCAT('8F', b.h, c.h) FROM b, b c")
    if width == 4:
        forms.append(
            "SELECT CONCAT(b.h, c.h, d.h, e.h) FROM b, b c, b d, b e"
            " WHERE b.h IN ('81', '82', '83', '84', '90', 'E3')"
            " AND c.h BETWEEN '30' AND '39' AND d.h > '80' AND e.h BETWEEN '30' AND '39'"
        )
    text = f"CONVERT(UNHEX(h) USING {charset})"
    rows = database.query(
        f"WITH b AS ({digits}) SELECT h FROM ({' UNION ALL '.join(forms)}) s WHERE HEX({text}) = h"
        f" AND CHAR_LENGTH({text}) = 1"
        f" AND (h = '3F' OR HEX(CONVERT({text} USING utf8mb4)) NOT IN ('3F', ''))"
    )
    return [digits for (digits,) in rows]


def test_every_character_of_every_character_set(project, mysql_source):
    basic = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x10000)]))
    columns = []
    for charset, *_, width in mysql_source.query("SHOW CHARACTER SET WHERE charset != 'binary'"):
        if charset.startswith(("utf", "ucs")):
            text = basic + ("".join(map(chr, range(0x10000, 0x110000, 63))) if width == 4 else "")
            value = f"_utf8mb4 X'{text.encode().hex()}'"
        else:
            characters = list_characters(mysql_source, charset, width)
            assert len(characters) > (7000 if width > 1 else 120), charset
            value = f"_{charset} X'{''.join(characters)}'"
        columns.append((f"MEDIUMTEXT CHARACTER SET {charset}", TEXT, [value, "'[a\\\\~]'"]))
    assert len(columns) >= 39
    check_columns(project, mysql_source, columns, "ENGINE = MyISAM")


def test_bytes_that_are_no_character_are_an_error_record(project, mysql_source):
    stream, snapshot = capture(
        project,
        mysql_source,
        "CREATE TABLE t (id INT PRIMARY KEY, a TEXT CHARSET cp1251, b TEXT CHARSET sjis,"
        " c TEXT CHARSET ucs2)",
        "INSERT INTO t VALUES (1, _cp1251 X'98', '', ''), (2, '', _sjis X'81AD', ''),"
        " (3, '', '', _ucs2 X'D800'), (4, '?', '?', '?')",
        status=3,
    )
    assert replay(stream) == replay(snapshot) == {("t", 4): dict(id=4, a="?", b="?", c="?")}
    errors = json.dumps(project.errors())
    for charset in ["cp1251", "sjis", "ucs2"]:
        assert errors.count(f"no character of {charset}") == 1
