"""A value of each kind that BSON has, as bytes, since pymongo would tidy some of them."""

import struct

from bson.decimal128 import Decimal128


def document(*elements):
    """Each element is a name and a value; a value is a type's number and its bytes."""
    body = b"".join(bytes([kind]) + name.encode() + b"\0" + rest for name, (kind, rest) in elements)
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def nested(*elements):
    return 3, document(*elements)


def array(*values):
    return 4, document(*((str(index), value) for index, value in enumerate(values)))


def string(text, kind=2):
    encoded = text if isinstance(text, bytes) else text.encode()
    return kind, struct.pack("<i", len(encoded) + 1) + encoded + b"\0"


def number(kind, layout):
    return lambda value: (kind, struct.pack(layout, value))


double, double_bits, date = number(1, "<d"), number(1, "<Q"), number(9, "<q")
int32, int64, timestamp = number(16, "<i"), number(18, "<q"), number(17, "<Q")


def decimal(text):
    return 19, Decimal128(text).bid


def binary(subtype, data):
    return 5, struct.pack("<iB", len(data), subtype) + data


def scoped_code(text, *elements):
    body = string(text)[1] + document(*elements)
    return 15, struct.pack("<i", len(body) + 4) + body


OBJECT_ID = 7, bytes.fromhex("65f1c0ffee00000000000001")

VALUES = {
    "int32": int32(1),
    "int64": int64(1),
    "least int32": int32(-(2**31)),
    "least int64": int64(-(2**63)),
    "whole double": double(1),
    "long double": double(0.1 + 0.2),
    "large double": double(1.7976931348623157e308),
    "small double": double(5e-324),
    "minus zero": double(-0.0),
    "infinity": double(float("-inf")),
    "nan": double_bits(0x7FF8 << 48),
    "minus nan": double_bits(0xFFF8 << 48),
    "odd nan": double_bits(0x7FF8 << 48 | 0x12),
    "decimal": decimal("12.50"),
    "whole decimal": decimal("1"),
    "decimal with exponent": decimal("1.0E+3"),
    "largest decimal": decimal("9.999999999999999999999999999999999E+6144"),
    "decimal minus zero": decimal("-0"),
    "decimal infinity": decimal("-Infinity"),
    "decimal nan": decimal("NaN"),
    "decimal minus nan": decimal("-NaN"),
    "decimal signalling nan": decimal("sNaN"),
    "string": string("a\0é😀"),
    "empty string": string(""),
    "dollar string": string("$int32"),
    "hex string": string(OBJECT_ID[1].hex()),
    "date string": string("2024-02-29 01:02:03+00"),
    "not utf-8": string(b"\xff\xfe"),
    "object id": OBJECT_ID,
    "date": date(1709168523004),
    "date before 1970": date(-1),
    "year 10000": date(253402300800000),
    "year 0": date(-62135596800001),
    "first date": date(-(2**63)),
    "last date": date(2**63 - 1),
    "timestamp": timestamp(2**64 - 1),
    "empty timestamp": timestamp(0),
    "bytes": binary(0, b"\0\xff"),
    "no bytes": binary(0, b""),
    "old bytes": binary(2, struct.pack("<i", 2) + b"ab"),
    "old uuid": binary(3, bytes(range(16))),
    "uuid": binary(4, bytes(range(16))),
    "md5": binary(5, bytes(range(16))),
    "own bytes": binary(255, b"x"),
    "regex": (11, b"^a.*\0im\0"),
    "unsorted regex": (11, b"a\0xi\0"),
    "code": string("f(\0)", 13),
    "scoped code": scoped_code("f(x)", ("x", int64(1))),
    "scope like extended json": scoped_code("f(x)", ("x", nested(("$numberInt", string("1"))))),
    "symbol": string("s", 14),
    "pointer": (12, string("db.c")[1] + OBJECT_ID[1]),
    "true": (8, b"\1"),
    "null": (10, b""),
    "undefined": (6, b""),
    "min key": (255, b""),
    "max key": (127, b""),
    "empty document": nested(),
    "empty array": array(),
    "equal numbers": array(int32(1), int64(1), double(1), decimal("1"), int32(1)),
    "like an object id": nested(("$oid", string(OBJECT_ID[1].hex()))),
    "like an update": nested(("$set", nested(("a", int32(1))))),
    "like weir's own": nested(("$bson", string("CAAAAAp2AAA="))),
    "repeated names": nested(("a", int32(1)), ("a", int32(2))),
    "z.a": int32(2),
    "$inc": nested(("int32", int32(5))),
    "": int32(3),
}


def everything(id):
    """A document with each value as a field, in a nested document and in an array."""
    values = VALUES.items()
    return document(
        ("_id", id), *values, ("map", nested(*values)), ("list", array(*VALUES.values()))
    )
