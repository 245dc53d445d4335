"""Definitions of abbreviations: "binge eating disorder (BED)" and "BED (binge eating disorder)"."""

import re
from collections.abc import Sequence

MAX_ABBREVIATIONS = 8
_MAX_LONG_FORM = 100

_BRACKETS = re.compile(rf"\(([^()\n]{{2,{_MAX_LONG_FORM}}})\)")
_SHORT = re.compile(r"[^\W_][\w&-]{1,9}")
_PARTS = re.compile(r"[^\W_]+")
_CLAUSE = re.compile(r'[.;:!?()\n"“”]')


def find_abbreviations(text: str) -> list[tuple[str, str]]:
    """Each short form with its long one.

    The thesis takes whatever the brackets hold. Here the initials must fit, which keeps out
    "NBA (see below)".
    """
    found: dict[str, str] = {}
    for match in _BRACKETS.finditer(text):
        start = max(0, match.start() - _MAX_LONG_FORM)
        before = _CLAUSE.split(text[start : match.start()])[-1].split()
        inside = match[1].split()
        for short, words in (inside, before), (before[-1:], inside):
            form = _short_form(" ".join(short))
            if form and (long := _long_form(form, words)):
                found.setdefault(form, long)
                break
        if len(found) == MAX_ABBREVIATIONS:
            break
    return list(found.items())


def _short_form(word: str) -> str | None:
    form = word.strip('"“”').removesuffix("s")
    capitals = sum(map(str.isupper, form))
    return form if _SHORT.fullmatch(form) and capitals >= max(2, len(form) / 2) else None


def _long_form(short: str, words: Sequence[str]) -> str | None:
    """The fewest last words that spell the short form, by initials or else by inner letters."""
    letters = "".join(filter(str.isalnum, short.lower()))
    tails = [" ".join(words[-size:]) for size in range(1, min(len(words), len(letters) + 3) + 1)]
    parts = {tail: _PARTS.findall(tail.lower()) for tail in tails if len(tail) > len(short) + 2}
    for spell in (lambda part: part[0]), str:
        for tail, pieces in parts.items():
            spelled = "".join(map(spell, pieces))
            remaining = iter(spelled)
            fits = spelled[:1] == letters[0] and all(letter in remaining for letter in letters)
            if fits and letters not in pieces and pieces[-1][0] in letters:
                return tail.strip(",'")
    return None
