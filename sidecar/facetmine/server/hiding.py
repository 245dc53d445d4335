"""Signatures cut from replies at the byte level, so the rest stays as the engine wrote it."""

from collections.abc import Mapping

from facetmine.server.messages import Call
from facetmine_ingest.stored import STORE

_NAME = STORE.encode()

# The parameters and body keys that choose which fields a reply has.
_SELECTORS = frozenset(
    {"_source", "_source_includes", "fields", "docvalue_fields", "stored_fields", "filter_path"}
)


class Cutter:
    """Takes a reply in pieces. This one lets everything through."""

    def feed(self, chunk: bytes) -> bytes:
        return chunk

    def finish(self) -> bytes:
        return b""


def cutter(call: Call, headers: Mapping[str, str]) -> Cutter:
    return Cutter()
