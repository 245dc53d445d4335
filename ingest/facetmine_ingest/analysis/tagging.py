"""Taggers: from clean text to words, each with a letter for its part of speech."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from facetmine_ingest.analysis.lexicon import (
    BLOCK_END,
    NAME,
    NOUN,
    OTHER,
    PARTS_OF_SPEECH,
    Lexicon,
    Word,
    join_tokens,
)
from facetmine_ingest.analysis.text import UNSPACED
from facetmine_ingest.words import WORD

# spaCy keeps every string that it has seen, so a pipeline is replaced after this many new ones.
MAX_NEW_STRINGS = 200_000
CACHED_WORDS = 50_000


class Tagged(NamedTuple):
    words: list[Word]
    letters: str  # One for each word. See `lexicon`.


class Tagger(Protocol):
    """Not thread-safe."""

    def tag(self, text: str) -> Tagged: ...

    def is_worn(self) -> bool:
        """Whether it has grown enough to be replaced by a fresh one."""


def join_blocks(blocks: Sequence[str]) -> str:
    """The text that a tagger takes."""
    return f" {BLOCK_END} ".join(blocks)


class SpacyTagger:
    """Any spaCy pipeline that sets parts of speech."""

    def __init__(self, pipeline: Any, language: str) -> None:
        self.pipeline = pipeline
        self._word = lru_cache(CACHED_WORDS)(Lexicon(language).word)
        self._most_strings = len(pipeline.vocab.strings) + MAX_NEW_STRINGS

    def is_worn(self) -> bool:
        return len(self.pipeline.vocab.strings) > self._most_strings

    def tag(self, text: str) -> Tagged:
        tokens = list(self.pipeline(text))
        texts = [token.text for token in tokens]
        words, letters = [], []
        for start, end, head in join_tokens(texts, [bool(t.whitespace_) for t in tokens]):
            word = self._word("".join(texts[start:end]))
            letter = word.letters[compound_part(tokens[head].pos_, end - start)]
            if letter == "V" and end - start == 1 and (lemma := tokens[head].lemma_):
                word = word._replace(key=self._word(lemma).key)
            words.append(word)
            letters.append(letter)
        return Tagged(words, "".join(letters))


def compound_part(part_of_speech: str, tokens: int) -> int:
    """A word's part from its head token's. "Start-up" ends in a particle, yet is a noun."""
    return PARTS_OF_SPEECH.get(part_of_speech, NOUN if tokens > 1 else OTHER)


class RuleTagger:
    """For a language with no model: any word that is not a stop word counts as a noun.

    Runs of such words are often not phrases, so only names and pairs of characters are joined.
    """

    _TOKEN = re.compile(rf"(?P<unspaced>[{UNSPACED}]+)|(?:(?![{UNSPACED}]){WORD})|[^ ]")

    def __init__(self, language: str) -> None:
        self._lexicon = Lexicon(language)
        self._word = lru_cache(CACHED_WORDS)(self._lexicon.word)

    def is_worn(self) -> bool:
        return False

    def tag(self, text: str) -> Tagged:
        words = [self._word(match[0]) for match in self._TOKEN.finditer(text)]
        return Tagged(words, "".join(w.letters[NAME if w.text.istitle() else NOUN] for w in words))
