"""Update scripts, made to drop the signatures of the fields that they mention.

The removal goes first, so a `return` cannot skip it. If the script then chooses a noop, the
engine discards the removal too.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from facetmine.server import jsontext
from facetmine.server.catalog import Catalog
from facetmine.server.messages import Call
from facetmine.server.writes.targets import Target
from facetmine_ingest.pipelines import overlaps
from facetmine_ingest.stored import STORE, slot

MAX_SOURCE = 65_535  # The engine's default limit.
MAX_STORED = 100  # Stored scripts looked up for one request.
DROP_ALL = f"ctx._source.remove('{STORE}');"

_QUOTED = r"""['"]([^'"\\]*)['"]"""
_SOURCE = r"""\bctx\s*(?:\.\s*_source\b|\[\s*['"]_source['"]\s*\])\s*"""
# The uses of `ctx` whose reach is plain to see: one field by name, or harmless metadata.
_PLAIN_USE = re.compile(
    rf"{_SOURCE}(?:\??\.\s*(\w++)(?!\s*\()|\[\s*{_QUOTED}\s*\]"
    rf"|\.\s*(?:get|getOrDefault|containsKey|put|putIfAbsent|remove)\s*\(\s*{_QUOTED}\s*[,)])"
    r"""|\bctx\s*(?:\.\s*|\[\s*['"])(?:op|_now|_id|_routing|_version)\b"""
)
_ANY_USE = re.compile(r"\bctx\b|\b_source\b")

_LITERAL_OR_COMMENT = re.compile(
    r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//[^\r\n]*|/\*.*?(?:\*/|\Z)"""
    r"|(?<=[(,=~])\s*+/(?![/*])(?:[^/\\\n]|\\.)++/?",
    re.DOTALL,
)
_FUNCTION = re.compile(r"\s*+[\w.]++(?:(?:\s*+\[\s*+\])++\s*+|\s++)\w++\s*+\([^()]*+\)\s*+(?=\{)")
_BRACE = re.compile("[{}]")


@dataclass(frozen=True, slots=True)
class Script:
    source: str | None  # None if it cannot be read, or is not Painless.
    rest: dict[str, msgspec.Raw]  # Its `params` and `options`.

    def reach(self) -> frozenset[str] | None:
        """The top-level fields that it names, or None if it could reach any."""
        return None if self.source is None else _reach(self.source)

    def removal(self, targets: Sequence[Target]) -> str:
        """The statements that drop every signature which it may make stale. There may be none."""
        names = self.reach()
        if any(not t.known or (t.mapped and (t.piped or names is None)) for t in targets):
            return DROP_ALL
        return _drop(
            field
            for target in targets
            for field in target.mapped
            if any(overlaps(name, read) for name in names or () for read in target.inputs(field))
        )

    def preceded_by(self, statements: str) -> msgspec.Raw | None:
        """The script with these statements first, or None if it cannot be edited."""
        if self.source is None:
            return None
        at = _after_functions(self.source)
        source = self.source[:at] + statements + self.source[at:]
        return msgspec.Raw(jsontext.join({"source": source, **self.rest}))


NO_SCRIPT = Script("", {})


class Scripts:
    """Reads one request's scripts. A stored one is fetched as the caller, never as the sidecar."""

    def __init__(self, call: Call, catalog: Catalog) -> None:
        self._call = call
        self._catalog = catalog
        self._stored: dict[str, tuple[object, object]] = {}

    async def read(self, text: msgspec.Raw | None) -> Script:
        if text is None:
            return NO_SCRIPT
        parts = jsontext.strict_members(text) or {"source": text}
        source, legacy, name, language = (
            jsontext.value_of(parts.pop(key, None)) for key in ("source", "inline", "id", "lang")
        )
        if isinstance(name, str):
            source, language = await self._fetch(name)
        source = source or legacy
        if isinstance(source, str) and len(source) <= MAX_SOURCE and language in (None, "painless"):
            return Script(source, parts)
        return Script(None, parts)

    async def _fetch(self, name: str) -> tuple[object, object]:
        if name not in self._stored and len(self._stored) < MAX_STORED:
            lookup = self._call.derive("GET", ["_scripts", name])
            answer = await self._catalog.look_up(lookup, 0, lend=False)
            script = (answer.value or {}).get("script", {})
            self._stored[name] = script.get("source"), script.get("lang")
        return self._stored.get(name, (None, None))


def _drop(fields: Iterable[str]) -> str:
    store = f"ctx._source['{STORE}']"
    names = (re.sub(r"['\\]", r"\\\g<0>", slot(field)) for field in sorted(set(fields)))
    removals = "".join(f"{store}.remove('{name}');" for name in names)
    return f"if ({store} instanceof Map) {{{removals}}}" if removals else ""


@lru_cache(maxsize=128)
def _reach(source: str) -> frozenset[str] | None:
    """Strings and comments are read as code, which can only widen the answer."""
    if _ANY_USE.search(_PLAIN_USE.sub(" ", source)):
        return None
    return frozenset(name for use in _PLAIN_USE.findall(source) for name in use if name)


@lru_cache(maxsize=128)
def _after_functions(source: str) -> int:
    """Where the first statement may go: Painless wants function declarations before any."""
    code = _LITERAL_OR_COMMENT.sub(lambda match: " " * len(match[0]), source)
    at = 0
    while function := _FUNCTION.match(code, at):
        depth = 0
        for brace in _BRACE.finditer(code, function.end()):
            depth += 1 if brace[0] == "{" else -1
            at = brace.end()
            if not depth:
                break
    return at
