"""Reads a JSON list of statements, and prints sqlglot's complaint about each, or ""."""
import json
import logging
import sys

import sqlglot
from sqlglot import exp

logging.disable(logging.WARNING)


def complaint(sql: str) -> str:
    try:
        trees = [tree for tree in sqlglot.parse(sql, read=sys.argv[1]) if tree]
    except sqlglot.errors.SqlglotError as error:
        return str(error)
    # sqlglot keeps what it cannot read as an opaque Command, which proves nothing.
    if not trees or any(tree.find(exp.Command) for tree in trees):
        return "not understood"
    return ""


json.dump([complaint(sql) for sql in json.load(sys.stdin)], sys.stdout)
