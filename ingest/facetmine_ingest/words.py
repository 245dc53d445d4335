"""The identity of a word: one key for its inflections and spellings.

A key needs no tagger, so a search can match query words and label rules to stored terms.
Keys are stored, so changing one is a change of the signature format.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import Stemmer
import xxhash

KEY_BITS = 28

WORD = r"[^\W_]+(?:[-'’.&][^\W_]+)*[+#]*"
_WORD = re.compile(WORD)
_IGNORED = re.compile(r"['’]s$|[-'’.\u0300-\u036f]")

# English gets these few rules and no stemmer, which would make one word of "animal" and
# "animation". A rule may mangle a word, as long as it mangles all its forms alike.
_ENGLISH = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=..)(?:ies|ie)$", "y"),
        (r"(?<=ss|ch|sh|zz)es?$|(?<=.x)es$|(?<=...o)es$|(?<=.[^aeiou]us)es$", ""),
        (r"(?<!^new)(?<=..[^siu])s$", ""),
        (r"(?<=...)our(?=$|ite|hood|ful|ing|ed)", "or"),
        (r"(?<=...)is(?=e$|er$|ation)", "iz"),
        (r"(?<=..[tb])re$", "er"),
        (r"(?<=..og)ue$|(?<=gram)me$", ""),
        (r"(?<=[fc]en)ce$", "se"),
    )
]


def _fold_english(word: str) -> str:
    for pattern, replacement in _ENGLISH:
        word = pattern.sub(replacement, word)
    return word


@cache
def _folding(language: str) -> Callable[[str], str]:
    if language == "en":
        return _fold_english
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer({"nb": "no"}.get(language, language)).stemWord
    except KeyError:
        return str
    return stem


@lru_cache(maxsize=1 << 17)
def word_key(word: str, language: str = "en") -> int:
    """The key of a lemma or a surface word."""
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", word.casefold()))
    folded = _folding(language)(plain).encode(errors="replace")
    return xxhash.xxh32_intdigest(folded) >> (32 - KEY_BITS)


def word_keys(text: str, language: str = "en") -> tuple[int, ...]:
    """The keys of a query's or a label's words, in order."""
    return tuple(word_key(word, language) for word in _WORD.findall(text))
