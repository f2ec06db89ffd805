"""Avro by Apache's Python library, the independent reader and writer in weir's tests."""

import ctypes
import io
import json
import struct
import warnings
import zlib

import avro.codecs
import avro.datafile
import avro.io
import avro.schema


def record(name, /, **fields):
    listed = [{"name": key, "type": type} for key, type in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def logical(type, name, **more):
    return {"type": type, "logicalType": name, **more}


def parse(schema):
    """The library warns of the logical types that it lacks, and takes their numbers."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return avro.schema.parse(json.dumps(schema))


def encode(schema, datum):
    out = io.BytesIO()
    avro.io.DatumWriter(parse(schema)).write(datum, avro.io.BinaryEncoder(out))
    return out.getvalue()


def decode(schema, data):
    source = io.BytesIO(data)
    datum = avro.io.DatumReader(parse(schema)).read(avro.io.BinaryDecoder(source))
    assert source.read() == b""
    return datum


def call(library, name, *arguments):
    function = getattr(ctypes.CDLL(library), name)
    function.restype = ctypes.c_ssize_t
    return function(*(ctypes.c_size_t(a) if isinstance(a, int) else a for a in arguments))


class LibraryCodec(avro.codecs.Codec):
    """For the codecs whose Python modules need not be installed."""

    ROOM = 1 << 20

    @classmethod
    def compress(cls, data):
        packed = cls.pack(data, ctypes.create_string_buffer(cls.ROOM))
        return packed, len(packed)

    @classmethod
    def decompress(cls, decoder):
        data = cls.unpack(decoder.read_bytes(), ctypes.create_string_buffer(cls.ROOM))
        return avro.io.BinaryDecoder(io.BytesIO(data))


class Snappy(LibraryCodec):
    @staticmethod
    def convert(name, data, out):
        size = ctypes.c_size_t(len(out))
        call("libsnappy.so.1", name, data, len(data), out, ctypes.byref(size))
        return out.raw[: size.value]

    @classmethod
    def pack(cls, data, out):
        return cls.convert("snappy_compress", data, out) + struct.pack(">I", zlib.crc32(data))

    @classmethod
    def unpack(cls, packed, out):
        data = cls.convert("snappy_uncompress", packed[:-4], out)
        assert packed[-4:] == struct.pack(">I", zlib.crc32(data))
        return data


class Zstandard(LibraryCodec):
    @staticmethod
    def pack(data, out):
        size = call("libzstd.so.1", "ZSTD_compress", out, len(out), data, len(data), 3)
        return out.raw[:size]

    @staticmethod
    def unpack(packed, out):
        size = call("libzstd.so.1", "ZSTD_decompress", out, len(out), packed, len(packed))
        return out.raw[:size]


avro.codecs.KNOWN_CODECS.update(snappy=Snappy, zstandard=Zstandard)


def container(schema, *blocks, codec="null"):
    out = io.BytesIO()
    writer = avro.datafile.DataFileWriter(out, avro.io.DatumWriter(), parse(schema), codec)
    for block in blocks:
        for datum in block:
            writer.append(datum)
        writer.sync()
    writer.flush()
    return out.getvalue()


def raw_block(file, count, data):
    """A block of any bytes, for the end of `file`."""
    return encode("long", count) + encode("bytes", data) + file[-16:]


class Container:
    def __init__(self, data):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            reader = avro.datafile.DataFileReader(io.BytesIO(data), avro.io.DatumReader())
        self.schema, self.codec = json.loads(reader.schema), reader.codec
        self.rows = list(reader)
        self.n_blocks = data.count(data[-16:]) - 1

    @property
    def types(self):
        return {field["name"]: field["type"] for field in self.schema["fields"]}
