"""JSON and JSON Lines: plain documents, and the engine's replies and `_bulk` bodies."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from facetmine.readers.names import BODIES, TITLES, Document, fold
from facetmine_ingest.errors import InputError

_VALUE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


def read_records(text: str, fields: Collection[str]) -> list[Document]:
    """The documents in one JSON value, or in any number that follow each other."""
    mined = {fold(name) for field in fields for name in (field, field.split(".")[0])}
    mined = mined or {*TITLES, *BODIES}
    documents: list[Document] = []
    action: Document = {}
    end = 0
    while start := _VALUE.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
            if bulk := _bulk_action(value):
                action = bulk
                continue
            documents += (action | document for document in _unwrap(value, mined))
            action = {}
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: not valid JSON ({error.msg})") from None
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, start.start()) + 1
            raise InputError(f"line {line}: {error}") from None
    return documents


def _bulk_action(value: Any) -> Document | None:
    match value:
        case {"index": dict(target)} | {"create": dict(target)} if len(value) == 1:
            return {"_id": target.get("_id"), "_index": target.get("_index")}
    return None


def _unwrap(value: Any, mined: Collection[str]) -> Iterator[Document]:
    match value:
        case list():
            yield from map(_document, value)
        case {"hits": {"hits": list(hits)}}:
            yield from map(_document, hits)
        case {"responses": list(replies), "took": _}:
            for reply in replies:
                yield from _unwrap(reply, mined)
        case {"error": error, "status": int()}:
            raise InputError(f"this is the engine's error reply: {json.dumps(error)[:200]}")
        case {"documents": list(documents)}:
            yield from map(_document, documents)
        case dict() if listed := _only_list(value, mined):
            yield from map(_document, listed)
        case _:
            yield _document(value)


def _only_list(envelope: Document, mined: Collection[str]) -> list[Any]:
    """The documents that an API wraps under a key such as "items"."""

    def is_document(value: Any) -> bool:
        return isinstance(value, dict) and any(fold(key) in mined for key in value)

    if is_document(envelope) or "_source" in envelope:
        return []
    lists = {
        key: value
        for key, value in envelope.items()
        if isinstance(value, list) and any(map(is_document, value))
    }
    if len(lists) > 1:
        raise InputError(f"there are documents under each of {list(lists)}: keep one list")
    return next(iter(lists.values()), [])


def _document(value: Any) -> Document:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise InputError(f"a document is an object or a string, not {json.dumps(value)[:40]}")
    if "_source" not in value and not {"_index", "_score"} <= value.keys():
        return value
    document: Document = {}
    for part in ("highlight", "fields", "_source"):  # The later ones hold more of the text.
        if isinstance(value.get(part), dict):
            document |= value[part]
    return document | {key: value[key] for key in ("_id", "_index") if key in value}
