"""What the sidecar adds to requests with no facets, and how fast it signs `_bulk`."""

import http.client
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import psutil
from opensearchpy import OpenSearch, helpers
from tests.support.engines import create_index, delete_everything_named, unique_name
from tests.support.sidecars import running_sidecar

from benchmarks import analysis
from benchmarks.bench import Bench
from benchmarks.corpus import SETTINGS
from benchmarks.tables import as_long, duration, more_documents
from benchmarks.timing import Runner, race, timed

SIZES = {"a page of ten": (10, 1.5), "1,000 whole hits": (1000, 1.1)}
BULK_DOCUMENTS = 200


def run(bench: Bench) -> None:
    client, name = OpenSearch(bench.engine, timeout=120), unique_name()
    bench.callback(delete_everything_named, client, name)
    _searches(bench, client, f"{name}-searched")
    _bulks(bench, client, f"{name}-written")


def _searches(bench: Bench, client: OpenSearch, index: str) -> None:
    create_index(client, index)
    hits = bench.articles.draw(2000)
    pairs = zip(hits.documents, hits.analyzed, strict=True)
    helpers.bulk(client, (text | signed.stored() for text, signed in pairs), index=index)
    client.indices.forcemerge(index=index, max_num_segments=1)
    client.indices.refresh(index=index)
    rows = []
    with running_sidecar(bench.engine, "--workers", 1) as sidecar:
        for work, (size, target) in SIZES.items():
            for caller, search in (("opensearch-py", _stock), ("bytes only", _bare)):
                urls = {"direct": bench.engine, "sidecar": sidecar.url}
                contenders = {side: [search(bench, url, index, size)] for side, url in urls.items()}
                race(contenders, bench.sized(4, 0.1))  # For the engine's compiler.
                times = race(contenders, bench.sized(3, 0.2))
                ours, theirs = times["sidecar"], times["direct"]
                rows.append(
                    (work, caller, duration(theirs), duration(ours), f"{ours / theirs:.2f}x")
                )
                if search is _stock:
                    goal = as_long(
                        f"No facets, {work}", "direct to the engine", ours, theirs, target
                    )
                    bench.report.goals.append(goal)
    header = "Reply", "Client", "Direct", "Through the sidecar", "Ratio"
    bench.report.table("Searches with no facets, on an enabled index", header, rows)


def _stock(bench: Bench, url: str, index: str, size: int) -> Runner:
    client = bench.enter_context(closing(OpenSearch(url, timeout=120)))
    return timed(lambda: client.search(index=index, params={"q": "text:the", "size": size}))


def _bare(bench: Bench, url: str, index: str, size: int) -> Runner:
    """A client that parses nothing, so that the sidecar's share is as large as it can be."""
    connection = bench.enter_context(closing(http.client.HTTPConnection(url.partition("//")[2])))

    def search() -> None:
        connection.request("GET", f"/{index}/_search?q=text:the&size={size}")
        connection.getresponse().read()

    return timed(search)


def _bulks(bench: Bench, client: OpenSearch, index: str) -> None:
    documents = [
        {field: document[field] for field in analysis.FIELDS}
        for document in bench.articles.documents[: bench.sized(1000, 40)]
    ]
    count = len(documents)
    # Every run is in new processes, so that none starts with the word caches of another.
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        alone = fresh.submit(analysis.time_facetmine, documents, SETTINGS).result()[0]
    rates, rows = (
        {},
        [("`facetmine.analyze` alone", f"{count / alone:.0f}", duration(alone / count))],
    )
    create_index(client, index)
    for workers in (1, 2):
        flags = "--workers", workers, "--sign-timeout", 600, "--no-facets"
        with running_sidecar(bench.engine, *flags) as sidecar:
            server = psutil.Process(sidecar.process.pid)
            site, cpu, started = (
                OpenSearch(sidecar.url, timeout=700),
                _cpu(server),
                time.perf_counter(),
            )
            helpers.bulk(site, documents, index=index, chunk_size=BULK_DOCUMENTS)
            rates[workers] = count / (time.perf_counter() - started)
            spent = duration((_cpu(server) - cpu) / count)
        rows.append((f"`_bulk`, `--workers {workers}`", f"{rates[workers]:.0f}", spent))
    client.indices.refresh(index=index)
    signed = client.count(index=index, body={"query": {"exists": {"field": "_facetmine.text"}}})
    assert signed["count"] == 2 * count, "the sidecar left documents unsigned"
    work = "`_bulk` through the sidecar"
    bench.report.goals += [
        more_documents(work, "`facetmine.analyze` alone", rates[1], count / alone, 0.8),
        more_documents(f"{work}, two workers", "one worker", rates[2], rates[1], 1.7),
    ]
    header = "Path", "Documents a second", "CPU a document, without the engine's"
    bench.report.table(f"Signing, from one client in bulks of {BULK_DOCUMENTS}", header, rows)


def _cpu(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children()))
