"""Many clients at once on a large index, with default settings.

Each client sends its next request when it has the reply. The engine, the sidecar and the clients
share this machine's cores.
"""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

import aiohttp
import numpy as np
import psutil
from tests.support.sidecars import running_sidecar

from benchmarks.bench import Bench
from benchmarks.indices import common_words, connect, fill, new_index, search, source_of
from benchmarks.tables import Goal, duration, megabytes, memory

MEMORY_LIMIT = 600e6
BULK_DOCUMENTS = 50


class Scenario(NamedTuple):
    name: str
    faceted: int = 0  # How many clients of each kind.
    plain: int = 0
    writing: int = 0


SCENARIOS = (
    Scenario("No facets", plain=8),
    Scenario("Facets", faceted=8),
    Scenario("Facets while indexing", faceted=8, writing=1),
    Scenario("Overload", faceted=256, plain=1),
)


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)

    @property
    def errors(self) -> int:
        return self.outcomes["error"]


def run(bench: Bench) -> None:
    count, seconds = bench.sized(100_000, 3000), bench.sized(6, 1)
    index, hits = new_index(bench), bench.articles.draw(min(count, 10_000))
    fill(bench, index, hits, count, signed=True)
    _wait_for_merges(bench, index)
    words = common_words(bench, 50)
    lines = [f'{{"index":{{}}}}\n{json.dumps(source_of(each))}\n' for each in hits.documents]
    bodies = {
        "faceted": [json.dumps(search(word, window=200)) for word in words],
        "plain": [json.dumps(search(word)) for word in words],
        "writing": [
            "".join(lines[at : at + BULK_DOCUMENTS]) for at in range(0, len(lines), BULK_DOCUMENTS)
        ],
    }
    rows, peaks = [], {"serving": 0, "worker": 0}
    with running_sidecar(bench.engine) as sidecar:
        url, server = f"{sidecar.url}/{index}", psutil.Process(sidecar.process.pid)
        for scenario in (Scenario("", faceted=4, plain=1), *SCENARIOS):  # The first warms up.
            started = time.perf_counter()
            tallies = asyncio.run(_play(scenario, url, bodies, seconds, server, peaks))
            if scenario.name:
                rows += _rows(scenario, tallies, time.perf_counter() - started)
    header = "Load", "Clients", "A second", "p50", "p99", "Outcomes"
    bench.report.table(f"Under load, {count:,} documents, window 200", header, rows)

    errors = sum(tally.errors for tally in tallies.values())
    flowing = f"p99 {duration(float(np.quantile(tallies['plain'].seconds, 0.99)))}"
    workers = f"each analysis worker: {megabytes(peaks['worker'])}"
    bench.report.goals += [
        Goal("Plain searches in overload", "", flowing, "", f"{errors} errors", "none", not errors),
        memory("The serving process", peaks["serving"], MEMORY_LIMIT)._replace(result=workers),
    ]


def _wait_for_merges(bench: Bench, index: str) -> None:
    client, deadline = connect(bench), time.monotonic() + 30
    while time.monotonic() < deadline:
        if not client.indices.stats(index=index)["_all"]["total"]["merges"]["current"]:
            return
        time.sleep(0.5)


async def _play(
    scenario: Scenario,
    url: str,
    bodies: dict[str, list[str]],
    seconds: float,
    server: psutil.Process,
    peaks: dict[str, int],
) -> dict[str, Tally]:
    """Requests in flight at the deadline are awaited and counted."""
    deadline = time.perf_counter() + seconds
    tallies = {kind: Tally() for kind in bodies if getattr(scenario, kind)}

    async def client(kind: str, feed: Iterator[str]) -> None:
        target = f"{url}/{'_bulk' if kind == 'writing' else '_search'}"
        while (started := time.perf_counter()) < deadline or not tallies[kind].seconds:
            async with session.post(target, data=next(feed)) as reply:
                outcome = _outcome(reply.status, await reply.read())
            tallies[kind].seconds.append(time.perf_counter() - started)
            tallies[kind].outcomes[outcome] += 1

    async def watch_memory() -> None:
        workers = server.children()
        while time.perf_counter() < deadline:
            peaks["serving"] = max(peaks["serving"], server.memory_info().rss)
            peaks["worker"] = max(peaks["worker"], *(each.memory_info().rss for each in workers))
            await asyncio.sleep(0.1)

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
    ) as session:
        feeds = {kind: cycle(bodies[kind]) for kind in tallies}
        clients = [client(k, feeds[k]) for k in tallies for _ in range(getattr(scenario, k))]
        await asyncio.gather(watch_memory(), *clients)
    return tallies


def _outcome(status: int, body: bytes) -> str:
    """Read from the bytes, which leaves the cores to the servers."""
    if status != 200 or b'"errors":true' in body:
        return "error"
    degraded = (name for name in ("partial", "failed") if f'"status":"{name}"'.encode() in body)
    return next((f"facets {name}" for name in degraded), "ok")


def _rows(scenario: Scenario, tallies: dict[str, Tally], seconds: float) -> Iterator[Sequence[str]]:
    for kind, tally in tallies.items():
        total = len(tally.seconds)
        rate = f"{total / seconds:,.0f}"
        if kind == "writing":
            rate = f"{total * BULK_DOCUMENTS / seconds:,.0f} documents"
        latencies = map(duration, np.quantile(tally.seconds, [0.5, 0.99]))
        shares = ", ".join(f"{n / total:.0%} {name}" for name, n in tally.outcomes.most_common())
        yield scenario.name, f"{getattr(scenario, kind)} {kind}", rate, *latencies, shares
