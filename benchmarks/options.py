"""Every algorithm, labeller and option that changes the mining, from small to huge windows."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from benchmarks.bench import Bench
from benchmarks.mining import ours
from benchmarks.tables import duration, megabytes
from benchmarks.timing import race
from benchmarks.windows import peak_memory
from facetmine.options import ALGORITHMS, COMMUNITIES, LABELERS

_OTHERS: list[dict[str, Any]] = [
    {"max_depth": 1},
    {"max_depth": 6},
    {"max_facets": 100},
    {"max_hits": 0},
    {"filters": True},
    {"explain": True},
    {"postprocess": False},
    {"min_df": 0},
    {"select": ["other"]},
    {"stop_labels": ["government", "prime minister"]},
    {"boost_labels": ["world cup"]},
    {"synonyms": [["film", "movie"], ["mobile phone", "handset"]]},
]


def _variants() -> Iterator[dict[str, Any]]:
    yield from ({"algorithm": algorithm} for algorithm in ALGORITHMS)
    for community in COMMUNITIES:
        if find_spec("cdlib") or not community.startswith("cdlib:"):
            yield from ({"algorithm": each, "community": community} for each in ALGORITHMS)
    yield from ({"labeler": labeler} for labeler in LABELERS)
    yield from _OTHERS


def run(bench: Bench) -> None:
    sizes = bench.sized((10, 200, 1000, 10_000), (10, 100, 1000))
    sets = [bench.articles.draw(size) for size in sizes]
    ours(sets[-1])  # Only the largest window has the kernels for a sample.
    rows = []
    for options in _variants():
        # cdlib's own cost, in Python, would fill the run at the largest size.
        fitting = sets[:-1] if "cdlib:" in options.get("community", "") else sets
        runners = {
            str(size): [ours(hits, warm=size < sizes[-1], **options)]
            for size, hits in zip(sizes, fitting, strict=False)
        }
        times = list(race(runners, bench.sized(0.1, 0.005), bench.args.clock).values())
        name = ", ".join(
            f"`{key}`" if isinstance(value, list) else f"`{key}={value}`"
            for key, value in options.items()
        )
        row = [name, *map(duration, times)]
        if fitting is sets:
            peak = peak_memory(runners[str(sizes[-1])][0])
            row += f"{times[-1] / times[-2]:.1f}x", megabytes(peak)
        rows.append(row + [""] * (len(sizes) + 3 - len(row)))
    header = "Options", *(f"{size:,}" for size in sizes), "Last step", "Peak memory"
    bench.report.table("Signatures to tree, by options and number of articles", header, rows)
