"""What one document's text becomes: whole, or partial as in an update's `doc`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import msgspec

from facetmine.server import jsontext
from facetmine.server.hiding import SIGNATURE
from facetmine.server.writes.targets import Target
from facetmine_ingest.pipelines import overlaps
from facetmine_ingest.pool import Job, Missed, Signed
from facetmine_ingest.stored import STORE, slot, to_stored

Members = dict[str, msgspec.Raw]


class _Effect(IntEnum):
    """Of a partial document on one field."""

    NONE = 0
    REPLACED = 1
    MERGED = 2  # The result depends on what is stored.


@dataclass(slots=True)
class Draft:
    """A document that waits for the signatures of `job`."""

    text: jsontext.Text  # Without any signatures that the client sent.
    store: dict[str, object]  # What is written for slots that get no new signature.
    job: Job | None = None
    outcome: str | None = None  # For the metrics, once it is known.

    def finish(self, signed: Signed | None) -> jsontext.Text:
        if isinstance(signed, Missed):
            self.outcome = signed.value
        elif signed is not None:
            self.outcome = "signed"
            self.store |= to_stored(signed)
        return jsontext.append(self.text, STORE, self.store) if self.store else self.text


def whole(text: jsontext.Text, target: Target) -> Draft:
    members = jsontext.strict_members(text)
    if members is None:
        members = jsontext.members(text)  # With comments, it is not signed, but may need a cut.
        outcome = "failed" if target.settings else None
        return Draft(_without_store(text, members or {}, target), {}, None, outcome)
    draft = Draft(_without_store(text, members, target), {})
    if target.settings and target.signed and not target.piped:
        draft.job = Job(target.settings, memoryview(text), target.signed)
    elif target.settings:
        draft.outcome = "pipeline" if target.piped else "unmapped"
    return draft


def partial(text: msgspec.Raw, target: Target, guarded: bool) -> Draft:
    """Fields that it replaces are signed, and those that it otherwise affects become null."""
    members = jsontext.strict_members(text)
    if members is None:
        return Draft(text, {})
    store: dict[str, object] = {}
    signable = []
    for field in target.mapped:
        effects = {_effect(members, source) for source in target.inputs(field)}
        if target.piped or effects != {_Effect.NONE}:
            store[slot(field)] = None
            if effects == {_Effect.REPLACED} and field in target.signed and not target.piped:
                signable.append(field)
    given = jsontext.value_of(members.get(STORE))
    if STORE in members and given is None:
        return Draft(text, {})  # The client is clearing them all.
    if isinstance(given, dict) and target.mapped:
        # A signature for text that is not in this request is right only if the document has not
        # changed since it was read, which is what a backfill's `if_seq_no` ensures.
        store = {name: value for name, value in given.items() if guarded or value is None} | store
    draft = Draft(_without_store(text, members, target), store)
    if signable and target.settings:
        draft.job = Job(target.settings, memoryview(text), signable)
    return draft


def _without_store(text: jsontext.Text, members: Members, target: Target) -> jsontext.Text:
    """Where none are mapped, a field of that name is the client's own unless it has signatures."""
    ours = [
        key
        for key, value in members.items()
        if key.startswith(STORE) and overlaps(key, STORE)
        if target.mapped or SIGNATURE.search(memoryview(value))
    ]
    return jsontext.join({k: v for k, v in members.items() if k not in ours}) if ours else text


def _effect(members: Mapping[str, msgspec.Raw], field: str) -> _Effect:
    """The engine merges objects key by key, and keeps "a.b" apart from {"a": {"b": ...}}."""
    effect = _Effect.NONE
    for key, value in members.items():
        if overlaps(key, field):
            inner = jsontext.strict_members(value)
            if inner is not None and len(key) < len(field):
                found = _effect(inner, field[len(key) + 1 :])
                effect = max(effect, _Effect.MERGED if found and "." in key else found)
            else:
                effect = max(
                    effect, _Effect.REPLACED if inner is None and "." not in key else _Effect.MERGED
                )
    return effect
