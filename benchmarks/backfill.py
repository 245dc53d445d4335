"""`facetmine backfill` with one and two workers, beside analysis alone.

A backfill of a few documents is timed too and taken off, so that start-up does not count.
"""

import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from tests.support.sidecars import FACETMINE

from benchmarks import analysis
from benchmarks.bench import Bench
from benchmarks.corpus import SETTINGS
from benchmarks.indices import connect, fill, new_index
from benchmarks.tables import more_documents

FEW = 32  # Enough for every worker to load its models.


def run(bench: Bench) -> None:
    count = min(bench.sized(1200, 100), len(bench.articles.documents))
    documents = bench.articles.draw(count).documents
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        alone = count / fresh.submit(analysis.time_facetmine, documents, SETTINGS).result()[0]
    one, two = (
        (count - FEW) / (_seconds(bench, count, workers) - _seconds(bench, FEW, workers))
        for workers in (1, 2)
    )
    bench.report.goals += [
        more_documents("Backfill", "`facetmine.analyze` alone", one, alone, 0.8),
        more_documents("Backfill, two workers", "one worker", two, one, 1.7),
    ]


def _seconds(bench: Bench, count: int, workers: int) -> float:
    index, client = new_index(bench), connect(bench)
    fill(bench, index, bench.articles.draw(count), count, signed=False)
    command = [*FACETMINE, "backfill", index, "--upstream", bench.engine, "--workers", str(workers)]
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - started
    client.indices.refresh(index=index)
    signed = client.count(index=index, body={"query": {"exists": {"field": "_facetmine.text"}}})
    assert signed["count"] == count, "the backfill left documents unsigned"
    return seconds
