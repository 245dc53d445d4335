"""Long forms for abbreviations, from the hits' own definitions."""

from collections import Counter

from facetmine.mining.window import ABBREVIATIONS_AT, END_AT, Window
from facetmine_ingest.signature import read_abbreviations


def long_form(window: Window, short: str) -> str | None:
    """The most frequent one. As in the thesis, a single definition is not trusted."""
    spans = window.sections[:, ABBREVIATIONS_AT : END_AT + 1]
    data = window.data.data
    defined = b"\n".join(
        data[start:end] for start, end in spans[spans[:, 0] < spans[:, 1]].tolist()
    )
    forms = sorted(long for found, long in read_abbreviations(defined) if found == short)
    votes = Counter(map(str.casefold, forms))
    best = max(forms, key=lambda form: votes[form.casefold()], default=None)
    return best if best and votes[best.casefold()] > 1 else None
