"""Time and memory against the size of the window, beside the peers."""

import tracemalloc
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.carrot2 import PEERS
from benchmarks.mining import beside, ours
from benchmarks.tables import as_long, duration, megabytes, memory
from benchmarks.timing import Runner

SIZES = (10, 30, 100, 300, 1000, 3000, 10_000)
MEMORY_LIMIT = 200e6

Curves = dict[str, dict[int, float]]  # Seconds, by contender and window.


def run(bench: Bench) -> None:
    patience = bench.sized(1.5, 0.2)  # A peer that takes longer is not given the next size.
    curves: Curves = {name: {} for name in ("facetmine", *PEERS)}
    peaks = {}
    beside(bench, [bench.articles.draw(100)], list(PEERS), 0.01, warm=True)
    peers = list(PEERS)
    for size in SIZES:
        sets = [bench.articles.draw(size, seed) for seed in range(5 if size <= 100 else 1)]
        for name, seconds in beside(bench, sets, peers, bench.sized(0.8, 0.05)).items():
            curves[name][size] = seconds
        peers = [peer for peer in peers if curves[peer][size] < patience]
        peaks[size] = peak_memory(ours(sets[0]))

    def row(size: int) -> list[str]:
        times = [duration(curve[size]) if size in curve else "" for curve in curves.values()]
        return [f"{size:,}", *times, megabytes(peaks[size])]

    header = "Articles", *curves, "facetmine's peak memory"
    bench.report.table("By window", header, map(row, SIZES))
    work, own = "Signatures to tree, 10,000 articles", curves["facetmine"]
    bench.report.goals.append(as_long(work, "1,000 articles", own[10_000], own[1000], 12))
    bench.report.goals.append(memory("Peak memory of that", peaks[10_000], MEMORY_LIMIT))
    if bench.args.plot:
        plot(curves, bench.args.plot)


def peak_memory(work: Runner) -> int:
    """The most that it allocates. NumPy and Numba allocate through Python, so they count."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def plot(curves: Curves, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, curve), marker in zip(curves.items(), "osD^", strict=True):
        is_ours = name == "facetmine"
        axes.loglog(
            list(curve),
            [seconds * 1000 for seconds in curve.values()],
            label=name if is_ours else f"Carrot2 {name}",
            marker=marker,
            markersize=4,
            linewidth=2.5 if is_ours else 1.2,
        )
    axes.set(xlabel="Articles in the window", ylabel="Milliseconds to cluster, one core")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "facetmine"}):
        figure.savefig(path, dpi=150, metadata={"Date": None} if path.suffix == ".svg" else None)
