"""Reads and writes Avro with Apache's Python library, for the tests.

peer.py read FILE...      prints each row on a line
peer.py write DIR CODEC...  writes DIR/CODEC.avro, with rows of nested.avsc
"""
import pathlib
import sys
import warnings
from datetime import date, datetime, time, timezone
from decimal import Decimal

import avro.datafile
import avro.io
import avro.schema

warnings.simplefilter("ignore")  # about logical types that it reads as plain ones


def nested_row(i):
    home = {"street": f'{i} "Rua" é', "kind": "FLAT", "tags": {"a": [i, -1], "": []}}
    return {
        "id": i,
        "home": home,
        "work": home if i % 2 else None,
        "kind": "HOUSE",
        "other": {"flag": True},
        "either": [None, "text", 1.5, [None, None]][i % 4],
        "chain": {"n": 1, "next": {"n": 2, "next": None}},
        "digest": b"\x00\xff\x10",
        "ratio": 0.25,
        "price": Decimal("-1234.56"),
        "cost": Decimal("0.001"),
        "day": date(1969, 12, 31),
        "clock": time(1, 2, 3, 4000),
        "fine": time(23, 59, 59, 999999),
        "at": datetime(2020, 2, 29, 12, 0, 0, 123000, timezone.utc),
        "precisely": datetime(2020, 2, 29, 12, 0, 0, 123456, timezone.utc),
        "ref": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    }


def write(directory, *codecs):
    schema = avro.schema.parse(pathlib.Path(__file__).with_name("nested.avsc").read_text())
    for codec in codecs:
        with avro.datafile.DataFileWriter(open(f"{directory}/{codec}.avro", "wb"), avro.io.DatumWriter(), schema, codec) as out:
            for i in range(40):
                out.append(nested_row(i))
                if i % 9 == 8:
                    out.sync()


def show(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {show(v)}" for name, v in value.items()) + "}"
    return ascii(value) if isinstance(value, str) else str(value)


def read(*paths):
    for path in paths:
        with avro.datafile.DataFileReader(open(path, "rb"), avro.io.DatumReader()) as rows:
            for row in rows:
                print("|".join(map(show, row.values())))


{"read": read, "write": write}[sys.argv[1]](*sys.argv[2:])
