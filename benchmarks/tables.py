"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Goal(NamedTuple):
    """One row of the table of targets."""

    work: str
    against: str
    ours: str
    theirs: str
    result: str
    target: str
    met: bool


def duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 10 else (seconds * 1000, "ms")
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def faster(work: str, against: str, ours: float, theirs: float, target: float) -> Goal:
    ratio = theirs / ours
    times = duration(ours), duration(theirs)
    return Goal(work, against, *times, f"{ratio:.1f}x faster", f"{target:g}x", ratio >= target)


def as_long(work: str, against: str, ours: float, theirs: float, target: float) -> Goal:
    ratio = ours / theirs
    times = duration(ours), duration(theirs)
    verdict = f"{ratio:.2f}x as long", f"at most {target:g}x", ratio <= target
    return Goal(work, against, *times, *verdict)


def more_documents(work: str, against: str, ours: float, theirs: float, target: float) -> Goal:
    """Of two rates, in documents a second."""
    ratio = ours / theirs
    rates = f"{ours:,.0f}/s", f"{theirs:,.0f}/s"
    return Goal(work, against, *rates, f"{ratio:.2f}x the rate", f"{target:g}x", ratio >= target)


def memory(work: str, size: float, limit: float) -> Goal:
    return Goal(work, "", megabytes(size), "", "", f"under {megabytes(limit)}", size < limit)


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


@dataclass
class Report:
    goals: list[Goal] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.sections.append(f"## {title}\n\n{markdown(header, rows)}")

    def __str__(self) -> str:
        header = "Work", "Against", "facetmine", "The other", "Result", "Target", "Met"
        rows = [(*goal[:-1], "yes" if goal.met else "**no**") for goal in self.goals]
        targets = [f"## Targets\n\n{markdown(header, rows)}"] if rows else []
        return "\n\n".join(targets + self.sections)
