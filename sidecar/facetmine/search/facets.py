"""One facet aggregation, from its window to its tree, within its time budget."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from facetmine.options import Options
from facetmine.search.access import unproven_fields
from facetmine.search.hint import query_hint
from facetmine.search.indices import describe, signed_hits, text_fields, with_index_rules
from facetmine.search.rawjson import Json
from facetmine.search.request import Aggregation, Search
from facetmine.search.status import Shortfall
from facetmine.search.target import Hit, Target
from facetmine.search.unsigned import Completion, Memory, any_unsigned
from facetmine.search.window import fetch_window, window_body
from facetmine.server.catalog import Index
from facetmine.server.services import Services
from facetmine.tree import OTHER, Tree, hits_filter
from facetmine_ingest.errors import FacetmineError
from facetmine_ingest.stored import Analyzed

log = logging.getLogger(__name__)

T = TypeVar("T")

HITS_PER_SLOT = 500  # A larger window counts as several searches, which bounds their memory.
HITS_ON_LOOP = 1000  # More would hold up other requests for milliseconds while they are unpacked.


@dataclass(slots=True)
class Outcome:
    result: Json | None = None  # None if the facets failed.
    filters: Json = field(default_factory=dict)  # By bucket key, where the page needs them.
    shortfalls: list[Shortfall] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # By stage.

    @property
    def state(self) -> tuple[str, str]:
        """Its status and reason."""
        if not self.shortfalls:
            return "ok", "none"
        return "failed" if self.result is None else "partial", self.shortfalls[0].reason


class Faceter:
    """What all faceted searches share: the bound on their number, and analysed text."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.memory = Memory()
        self._slots = 0
        self._queued = 0
        stages = services.metrics.stage_seconds
        self.timers = {name: stages.labels(name) for name in ("window", "analysis", "mining")}
        self._queue_timer = stages.labels("queue")
        services.metrics.queue_depth.labels("mining").set_function(lambda: self._queued)

    async def facets(self, search: Search, aggregation: Aggregation) -> Outcome:
        return await self.guarded(
            aggregation.options, lambda: _Run(self, search, aggregation).outcome()
        )

    async def guarded(self, options: Options, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Never raises: whatever goes wrong in `work`, the page must still come."""
        services = self.services
        slots = -(-options.window // HITS_PER_SLOT)
        if not services.config.facets:
            return _failed(Shortfall("disabled", "facets are switched off on this sidecar"))
        if not services.warm:
            return _failed(Shortfall("overloaded", "the sidecar is still starting"))
        if self._slots and self._slots + slots > services.config.max_facet_searches:
            return _failed(Shortfall("overloaded", "max_facet_searches are in progress"))
        self._slots += slots
        try:
            async with asyncio.timeout(options.timeout_seconds):
                return await work()
        except TimeoutError:
            return _failed(Shortfall("timeout", f"no facets within timeout ({options.timeout})"))
        except Shortfall as shortfall:
            return _failed(shortfall)
        except FacetmineError as error:
            return _failed(Shortfall("unavailable", str(error)))
        except Exception:
            log.exception("facets failed")
            services.metrics.errors.inc()
            return _failed(Shortfall("internal_error", "see the sidecar's log"))
        finally:
            self._slots -= slots

    async def off_loop(self, work: Callable[[], T]) -> T:
        """If the search gives up first, work that has not started is dropped."""
        submitted = time.perf_counter()

        def timed() -> T:
            self._queue_timer.observe(time.perf_counter() - submitted)
            return work()

        self._queued += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self.services.mining, timed)
        finally:
            self._queued -= 1


def _failed(shortfall: Shortfall) -> Outcome:
    return Outcome(shortfalls=[shortfall])


class _Run:
    def __init__(self, faceter: Faceter, search: Search, aggregation: Aggregation) -> None:
        self._faceter, self._search, self._aggregation = faceter, search, aggregation
        self._services = faceter.services
        self._target = Target(self._services.upstream, search.call, search.body)
        self._deadline = asyncio.get_running_loop().time() + aggregation.options.timeout_seconds
        self._shortfalls: list[Shortfall] = []
        self._seconds: dict[str, float] = {}

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._seconds[name] = seconds = time.perf_counter() - started
            self._faceter.timers[name].observe(seconds)

    async def outcome(self, with_ids: bool = False) -> Outcome:
        with_ids = with_ids or self._aggregation.needs_ids
        hits, indices = await self._window(with_ids)
        if len(hits) > HITS_ON_LOOP:
            signed = await self._faceter.off_loop(lambda: signed_hits(hits, indices))
        else:
            signed = signed_hits(hits, indices)

        proof = asyncio.create_task(unproven_fields(self._target, hits, signed, indices))
        try:
            # The proof nearly always holds, so mining does not wait for it.
            await asyncio.sleep(0)
            early = None if any_unsigned(signed, indices) else await self._mine(signed, indices)
            unproven = await proof
        finally:
            proof.cancel()
        if early is not None and not unproven:
            return early
        if not with_ids:
            return await self.outcome(with_ids=True)

        timeout = self._aggregation.options.timeout_seconds
        for_mining = min(timeout / 2, 0.075 + len(hits) * 50e-6)
        completion = Completion(
            self._target, self._services.pool, self._faceter.memory, self._deadline - for_mining
        )
        with self._stage("analysis"):
            signed = await completion.run(hits, signed, indices, unproven)
        self._services.metrics.unsigned_hits.inc(completion.lacking)
        self._shortfalls += completion.shortfalls
        if not self._shortfalls and not any(hit.signatures for hit in signed):
            fields = sorted({name for index in indices.values() for name in text_fields(index)})
            message = f"no hit has text that this user can read in {', '.join(fields)}"
            self._shortfalls.append(Shortfall("no_text", message))
        return await self._mine(signed, indices)

    async def _window(self, with_ids: bool) -> tuple[list[Hit], dict[str, Index]]:
        call, catalog = self._search.call, self._services.catalog
        options = self._aggregation.options
        body = window_body(self._search.body, call.params.get("sort", ""), self._aggregation.filter)
        lookup = asyncio.create_task(catalog.resolve(call, call.index)) if call.index else None
        try:
            with self._stage("window"):
                hits, self._shortfalls = await fetch_window(
                    self._target, body, options.window, with_ids
                )
            indices = await describe(catalog, call, await lookup if lookup else {}, hits, options)
        finally:
            if lookup:
                lookup.cancel()
        if idle := [name for name, index in indices.items() if index.settings is None]:
            shortfall = Shortfall(
                "not_enabled",
                f"index [{idle[0]}] is not enabled, or this user may not read its mapping: "
                "run facetmine enable, or name its text fields in the fields option",
            )
            if len(idle) == len(indices):
                raise shortfall
            self._shortfalls.append(shortfall)
        return hits, indices

    async def _mine(self, signed: Sequence[Analyzed], indices: Mapping[str, Index]) -> Outcome:
        options = with_index_rules(self._aggregation.options, indices)

        def work() -> Outcome:
            with self._stage("mining"):
                return self._mined(signed, indices, options)

        return await self._faceter.off_loop(work)

    def _mined(
        self, signed: Sequence[Analyzed], indices: Mapping[str, Index], options: Options
    ) -> Outcome:
        from facetmine.pipeline import mine  # Plain traffic does not wait for Numba's import.

        if options.query_hint is None:
            hint = query_hint(self._search.body, self._search.call.params)
            options = replace(options, query_hint=hint)
        tree = mine(signed, options)
        outcome = Outcome(tree.to_dict(), {}, self._shortfalls, self._seconds)
        if options.scope == "all":
            from facetmine.topics import topic_queries

            fields = sorted({name for index in indices.values() for name in text_fields(index)})
            outcome.filters = topic_queries(tree, fields)
        elif self._aggregation.shapes_page:
            outcome.filters = _window_filters(tree)
        return outcome


def _window_filters(tree: Tree) -> Json:
    members = {facet.key: facet.members for facet in tree.walk()} | {OTHER: tree.other}
    return {key: hits_filter(tree.hits[at] for at in found) for key, found in members.items()}
