"""The thesis's algorithm with each labeller, beside Lingo on the same 200 articles."""

from benchmarks.bench import Bench
from benchmarks.mining import ours
from benchmarks.tables import duration, faster
from benchmarks.timing import race
from facetmine.options import LABELERS

TARGET = 5


def run(bench: Bench) -> None:
    sets = [bench.articles.draw(200, seed) for seed in range(bench.sized(5, 1))]
    lingo = [bench.carrot2.runner("Lingo", hits) for hits in sets]
    bench.carrot2.warm_up(lingo)
    contenders = {
        labeler: [ours(hits, algorithm="paper", labeler=labeler) for hits in sets]
        for labeler in LABELERS
    }
    times = race({"Lingo": lingo, **contenders}, bench.sized(1.0, 0.05), bench.args.clock)
    theirs = times.pop("Lingo")
    slowest = max(times, key=times.__getitem__)
    work = f"`paper` with its slowest labeller (`{slowest}`), 200 articles"
    bench.report.goals.append(faster(work, "Lingo", times[slowest], theirs, TARGET))
    rows = [(f"`{labeler}`", duration(seconds)) for labeler, seconds in times.items()]
    bench.report.table("`paper` on 200 articles", ("Labeller", "Signatures to tree"), rows)
