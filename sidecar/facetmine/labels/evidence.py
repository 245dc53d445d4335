"""What speaks for and against each candidate label of a facet."""

import numpy as np

from facetmine.compiled import Bytes, Floats, Ints, Longs, Shorts, inlined, kernel
from facetmine.labels.lexicon import TRAITS, Lexicon
from facetmine.mining.hierarchy import Hierarchy
from facetmine.mining.job import ASKED, STOPPED
from facetmine.mining.window import HEAD, LEAD, NOUN, PROPER, TAG, TITLE, WHOLE, Window

COUNTED = (
    "share",  # Of the facet's hits that have it.
    "log_share",
    "rival_share",  # Of the parent's other hits that have it.
    "log_rival_share",
    "noun",  # How often it is a noun, a whole phrase and so on, where it occurs.
    "whole",
    "head",
    "proper",
    "repeated",
    "title_share",
    "lead_share",
    "two_words",
    "three_words",
    "query_word",
    "fragment",  # For a word: how far one phrase of the shortlist accounts for it.
    "collocation",  # For a phrase: how far it accounts for one of its words.
)
LEXICAL = (*TRAITS, "in_lexicon", "has_vector", "centrality", "hyponyms")
SEMANTIC = (
    "closeness",  # Of its vector to the facet's centroid.
    "rival_closeness",
    "unsupported",  # How far it is both rare in the facet and distant from it.
)
SIGNS = COUNTED + LEXICAL + SEMANTIC

SHORTLIST = 32

_TRAITS_AT = len(COUNTED)
_IN_LEXICON, _HAS_VECTOR, _CENTRALITY, _HYPONYMS, _CLOSENESS, _RIVAL_CLOSENESS, _UNSUPPORTED = (
    range(_TRAITS_AT + len(TRAITS), len(SIGNS))
)
_TOPIC, _FIELD = TRAITS.index("topic"), TRAITS.index("field")

# A tally is eight counters of one byte, so a facet is judged by its first rows, a fair sample.
_MOST_ROWS = 255
_ANY, _NOUN, _WHOLE, _HEAD, _PROPER, _REPEATED, _TITLE, _LEAD = range(0, 64, 8)
_TALLIES = np.array(
    [
        1 << _ANY
        | sum(
            1 << counter
            for counter, bits in (
                (_NOUN, NOUN),
                (_WHOLE, WHOLE),
                (_HEAD, HEAD),
                (_PROPER, PROPER),
                (_TITLE, TITLE | TAG),
                (_LEAD, LEAD),
            )
            if evidence & bits
        )
        for evidence in range(256)
    ],
    np.int64,
)

# Boilerplate is no label. It is either as common among the rivals, or in many of the facet's hits
# yet never in a title, a lead, or twice.
_LEAST_LIFT = 1.3
_LEXICON_LENGTH = 6 * 384**0.5  # Of a noun's vector.


@inlined
def _counter(tally: int, counter: int) -> int:
    return tally >> counter & 255


@kernel
def tally_features(window: Window, hierarchy: Hierarchy, marks: Bytes) -> tuple[Ints, Longs]:
    """The features that several hits share, and each one's tally in each facet."""
    shared = np.empty(len(marks) + 1, np.int32)
    column_of = np.empty(len(marks), np.uint32)  # Column 0 takes all the others.
    width = 1
    for feature in range(len(marks)):
        usable = (window.df[feature] > 1) & (marks[feature] & (ASKED | STOPPED) == 0)
        shared[width], column_of[feature] = feature, width * usable
        width += usable
    features, evidence, counts = window.features, window.evidence, window.counts
    tallies = np.zeros((len(hierarchy.parents), width), np.int64)
    for facet, tally in enumerate(tallies):
        for row in hierarchy.rows[hierarchy.starts[facet] : hierarchy.starts[facet + 1]][
            :_MOST_ROWS
        ]:
            for entry in range(np.uint64(window.starts[row]), np.uint64(window.starts[row + 1])):
                repeated = np.int64(counts[entry] > 1) << _REPEATED
                tally[column_of[np.uint64(features[entry])]] += _TALLIES[evidence[entry]] + repeated
    return shared[:width], tallies


@kernel
def counted_signs(
    window: Window,
    hierarchy: Hierarchy,
    marks: Bytes,
    shared: Ints,
    tallies: Longs,
    nouns: Ints,
    traits: Floats,
) -> tuple[Ints, Floats]:
    """Each facet's shortlist of features, filled up with -1, and their COUNTED signs."""
    parents, starts = hierarchy.parents, hierarchy.starts
    shortlists = np.full((len(parents), SHORTLIST), -1, np.int32)
    signs = np.zeros((len(parents), SHORTLIST, len(SIGNS)), np.float32)
    merits = np.empty(SHORTLIST + 1, np.float64)
    columns = np.empty(SHORTLIST + 1, np.int32)
    for facet, parent in enumerate(parents):
        size = starts[facet + 1] - starts[facet]
        above = starts[parent + 1] - starts[parent] if parent >= 0 else len(window.positions)

        def shares(column: int) -> tuple[float, float]:
            share = _counter(tallies[facet, column], _ANY) / min(size, _MOST_ROWS)
            if parent < 0:
                holders = float(window.df[shared[column]])
            else:
                holders = above * _counter(tallies[parent, column], _ANY) / min(above, _MOST_ROWS)
            return share, min(max(holders - share * size, 0.0) / max(above - size, 1), 1.0)

        kept = 0
        for column in range(1, len(shared)):
            tally = tallies[facet, column]
            if (_counter(tally, _ANY) < 2) | (_counter(tally, _HEAD) == 0):
                continue
            share, rival = shares(column)
            stressed = _counter(tally, _REPEATED) + _counter(tally, _TITLE) + _counter(tally, _LEAD)
            boilerplate = share >= 0.4 and _counter(tally, _ANY) > 6 + 10 * stressed
            if boilerplate or share < _LEAST_LIFT * rival:
                continue
            merit = share * share / (share + 3 * rival)
            noun = nouns[shared[column]]
            if noun >= 0:
                merit *= 1 + traits[noun, _FIELD] + traits[noun, _TOPIC] / 2
            at = kept
            while at and merits[at - 1] < merit:
                merits[at], columns[at] = merits[at - 1], columns[at - 1]
                at -= 1
            merits[at], columns[at] = merit, column
            kept = min(kept + 1, SHORTLIST)

        for at in range(kept):
            feature = shortlists[facet, at] = shared[columns[at]]
            tally, line = tallies[facet, columns[at]], signs[facet, at]
            share, rival = shares(columns[at])
            line[0], line[1], line[2], line[3] = (
                share,
                np.log(share + 0.1),
                rival,
                np.log(rival + 0.1),
            )
            for counter in range(_NOUN, _TITLE, 8):
                line[3 + counter // 8] = _counter(tally, counter) / _counter(tally, _ANY)
            line[9] = _counter(tally, _TITLE) / min(size, _MOST_ROWS)
            line[10] = _counter(tally, _LEAD) / min(size, _MOST_ROWS)
            line[12] = window.parts[feature, 2] >= 0
            line[11] = (window.parts[feature, 1] >= 0) - line[12]
            for word in window.parts[feature]:
                line[13] += word >= 0 and marks[word] & ASKED != 0
                for other in range(kept if word != feature else 0):
                    if shared[columns[other]] == word:
                        used = _counter(tally, _ANY) / _counter(
                            tallies[facet, columns[other]], _ANY
                        )
                        signs[facet, other, 14] = max(signs[facet, other, 14], min(used, 1) ** 2)
                        line[15] = max(line[15], min(used, 1) ** 2)
    return shortlists, signs


@inlined
def _dot(words: Shorts, at: int, target: Shorts, line: int) -> float:
    total = np.int32(0)
    for d in range(words.shape[1]):
        total = np.int32(total + np.int32(words[at, d]) * np.int32(target[line, d]))
    return float(total)


@inlined
def _point(target: Shorts, line: int, total: Ints) -> None:
    """Give a line of `target` the direction of `total` and a length of 4096."""
    square = 1
    for value in total:
        square += value * value
    scale = np.float32(4096 / np.sqrt(square))
    for d in range(len(total)):
        target[line, d] = np.int32(np.float32(total[d]) * scale)


@kernel
def add_meaning(
    shortlists: Ints,
    signs: Floats,
    hierarchy: Hierarchy,
    parts: Ints,
    marks: Bytes,
    vectors: Shorts,
    nouns: Ints,
    lexicon: Lexicon,
) -> None:
    """Fill in the LEXICAL signs, and the SEMANTIC ones unless `vectors` has no rows."""
    parents, starts, rows = hierarchy
    known, dimensions = lexicon.vectors.shape
    sums = np.zeros((len(parents) + 1, dimensions), np.int32)  # The last is the whole window's.
    for facet in range(len(parents) if len(vectors) else 0):
        for row in rows[starts[facet] : starts[facet + 1]]:
            for d in range(dimensions):
                sums[facet, d] += vectors[row, d]
    for row in range(len(vectors)):
        for d in range(dimensions):
            sums[-1, d] += vectors[row, d]

    words = np.empty((SHORTLIST, dimensions), np.int16)
    total = np.empty(dimensions, np.int32)
    targets = np.empty((3, dimensions), np.int16)
    meanings = np.empty(SHORTLIST, np.int32)
    for facet, shortlist in enumerate(shortlists):
        total[:] = 0
        meanings[:] = -2
        for at, feature in enumerate(shortlist):
            if feature < 0:
                break
            line, noun = signs[facet, at], nouns[feature]
            words[at] = 0
            count = 0
            # A phrase with no vector of its own is the mean of its words, the query's aside.
            for word in range(parts.shape[1]):
                part = feature if 0 <= noun < known else parts[feature, word]
                if part >= 0 and 0 <= nouns[part] < known and not marks[part] & ASKED:
                    count += 1
                    vector = lexicon.vectors[nouns[part]]
                    for d in range(dimensions):
                        words[at, d] += vector[d]
                if part == feature:
                    break
            line[_HAS_VECTOR] = count
            weight = np.int32(64 * line[0] / max(count, 1))
            for d in range(dimensions):
                total[d] += weight * words[at, d]
            if noun >= 0:
                line[_IN_LEXICON], meanings[at] = 1, lexicon.senses[noun, 0]
                for trait in range(len(TRAITS)):
                    line[_TRAITS_AT + trait] = lexicon.traits[noun, trait]

        _point(targets, 0, total)
        _point(targets, 1, sums[facet])
        for d in range(dimensions):
            total[d] = sums[parents[facet], d] - sums[facet, d]
        _point(targets, 2, total)
        for at, line in enumerate(signs[facet]):
            if line[_HAS_VECTOR]:
                scale = 1 / (4096 * _LEXICON_LENGTH * line[_HAS_VECTOR] ** 0.7)
                line[_HAS_VECTOR] = 1
                line[_CENTRALITY] = scale * _dot(words, at, targets, 0)
                line[_CLOSENESS] = scale * _dot(words, at, targets, 1)
                line[_RIVAL_CLOSENESS] = scale * _dot(words, at, targets, 2)
            if len(vectors):
                closeness = line[_CLOSENESS] if line[_HAS_VECTOR] else 0.25
                line[_UNSUPPORTED] = max(0.9 - line[0] - 1.5 * closeness, 0)
            synset = meanings[at]
            while synset >= 0:
                synset = lexicon.hypernyms[synset]
                for other in range(SHORTLIST):
                    if meanings[other] == synset:
                        signs[facet, other, _HYPONYMS] = min(
                            signs[facet, other, _HYPONYMS] + line[0], 1
                        )
