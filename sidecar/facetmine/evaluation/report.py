"""Several settings' scores side by side, as text."""

from collections.abc import Iterator, Mapping, Sequence

from facetmine.evaluation.scoring import Scores


def _rows(tops: Sequence[int]) -> Iterator[tuple[str, str, int]]:
    """A heading, a measure and its decimals."""
    yield "facets", "facets", 1
    yield "coverage", "coverage", 3
    for heading, measure in (("ARI", "ari"), ("contamination", "contamination")):
        yield heading, measure, 3
        yield "  K-means", f"kmeans_{measure}", 3
        yield "  K-means, unit length", f"kmeans_unit_{measure}", 3
    for top in tops:
        for heading in ("match", "P", "MRR", "MTRR") if top > 1 else ("match",):  # Equal at 1.
            yield f"{heading}@{top}", f"{heading.lower()}@{top}", 3


def report(results: Mapping[str, Sequence[Scores]], tops: Sequence[int]) -> str:
    """`results` gives each setting's levels, by the setting's name."""
    marks = [f"[{number}]" for number in range(1, len(results) + 1)]
    lines = [f"{mark} {name}" for mark, name in zip(marks, results, strict=True)]
    for levels in zip(*results.values(), strict=True):
        level, count, classes = (levels[0][name] for name in ("level", "divisions", "classes"))
        divided = "result sets" if level == 1 else "classes divided"
        lines += ["", f"Level {level} ({divided}: {count}; classes in each: {classes:.1f})"]
        lines.append(" " * 24 + "".join(f"{mark:>8}" for mark in marks))
        for heading, measure, decimals in _rows(tops):
            cells = (f"{at[measure]:.{decimals}f}" if measure in at else "-" for at in levels)
            lines.append(f"{heading:24}" + "".join(f"{cell:>8}" for cell in cells))
    return "\n".join(lines)
