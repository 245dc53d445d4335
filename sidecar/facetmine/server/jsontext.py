"""JSON objects edited as text, so that the client's numbers and key order are untouched."""

import re
from collections.abc import Mapping

import msgspec

Text = bytes | memoryview | msgspec.Raw

_decode = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_SURROGATE = re.compile(rb"\\u[dD]")
_STRING_OR_COMMENT = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|/\*.*?(?:\*/|\Z)|//[^\r\n]*', re.DOTALL)


def strict_members(text: Text) -> dict[str, msgspec.Raw] | None:
    """The keys of a JSON object with the text of their values, or None if it is not one."""
    try:
        return _decode(text)
    except RecursionError:
        return None
    except ValueError:
        return _with_half_pairs(bytes(text)) if _SURROGATE.search(memoryview(text)) else None


def _with_half_pairs(data: bytes) -> dict[str, msgspec.Raw] | None:
    """The engine takes half a surrogate pair, as in a text cut short, and msgspec does not.

    So such escapes are masked with bytes that UTF-8 never has, and put back in the values.
    """
    try:
        found = _decode(data.replace(b"\\ud", b"\\/\xfe").replace(b"\\uD", b"\\/\xff"))
    except (ValueError, RecursionError):
        return None
    return {
        key: msgspec.Raw(bytes(raw).replace(b"\\/\xfe", b"\\ud").replace(b"\\/\xff", b"\\uD"))
        for key, raw in found.items()
    }


def members(text: Text) -> dict[str, msgspec.Raw] | None:
    """As `strict_members`, but comments are allowed, as they are by the engine."""
    found = strict_members(text)
    return strict_members(without_comments(text)) if found is None else found


def without_comments(text: Text) -> bytes:
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or b" ", bytes(text))


def value_of(text: Text | None) -> object:
    """The decoded value, or None if there is none."""
    try:
        return None if text is None else msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def join(parts: Mapping[str, object]) -> bytes:
    """An object of these members. Those that are `msgspec.Raw` go in as they are."""
    return msgspec.json.encode(parts)


def append(text: Text, key: str, value: object) -> bytes:
    """A valid object with no comments, and one more member at its end."""
    data = bytes(text)
    head = data[: data.rindex(b"}")]
    comma = b"" if head.rstrip().endswith(b"{") else b","
    return b"".join((head, comma, join({key: value})[1:-1], data[len(head) :]))
