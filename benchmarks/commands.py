"""Whole commands, from the shell's point of view: start-up included."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.tables import duration
from benchmarks.timing import Runner, race, timed


def _command(*arguments: object) -> Runner:
    command = [sys.executable, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def _facetmine(*arguments: object) -> list[Runner]:
    return [_command("-m", "facetmine", *arguments)]


def run(bench: Bench) -> None:
    folder = Path(bench.enter_context(tempfile.TemporaryDirectory()))
    contenders = {"`python -c pass`": [_command("-c", "pass")]}
    contenders["`import facetmine`"] = [_command("-c", "import facetmine")]
    for arguments in ("--help", "cluster --help", "serve --help", "backfill --help"):
        contenders[f"`facetmine {arguments}`"] = _facetmine(*arguments.split())

    for size in bench.sized((10, 200, 1000), (10,)):
        file = folder / f"{size}.jsonl"
        file.write_text("\n".join(map(json.dumps, bench.articles.draw(size).documents)))
        contenders[f"`facetmine cluster`, {size:,} articles"] = _facetmine("cluster", file)
        if size <= 200:
            outputs = "--html", folder / "report.html", "--graphml", folder / "graph.xml"
            name = f"`facetmine cluster --html --graphml`, {size:,} articles"
            contenders[name] = _facetmine("cluster", file, *outputs)
    contenders[name][0]()  # A first run may compile kernels.
    times = race(contenders, bench.sized(0.6, 0.01))
    rows = [(name, duration(seconds)) for name, seconds in times.items()]
    bench.report.table("Commands", ("Command", "Wall time"), rows)
