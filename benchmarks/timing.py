"""Timing several contenders in turns, so that a noisy moment falls on all of them."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple


class Sample(NamedTuple):
    wall: float
    cpu: float  # Of the thread that did the work.


Runner = Callable[[], Sample]

ROUNDS = 3


def timed(work: Callable[[], object]) -> Runner:
    def run() -> Sample:
        cpu, wall = time.thread_time(), time.perf_counter()
        work()
        return Sample(time.perf_counter() - wall, time.thread_time() - cpu)

    return run


def race(
    contenders: Mapping[str, Sequence[Runner]], seconds: float, clock: str = "wall"
) -> dict[str, float]:
    """Each contender's seconds: the median over its inputs of the median run on that input.

    Each gets about `seconds`, and runs every input at least once. Inputs alternate, so that
    no run finds its own data in the processor's cache.
    """
    samples: dict[str, list[list[float]]] = {
        name: [[] for _ in runners] for name, runners in contenders.items()
    }
    spent = dict.fromkeys(contenders, 0.0)
    for turn in range(1, ROUNDS + 1):
        for name, runners in contenders.items():
            while spent[name] < seconds * turn / ROUNDS:
                for runs, run in zip(samples[name], runners, strict=True):
                    sample = run()
                    runs.append(getattr(sample, clock))
                    spent[name] += sample.wall
    return {name: median(map(median, runs)) for name, runs in samples.items()}
