"""How alike two hits are: a mix of TF-IDF cosine and sentence-vector cosine, in integers."""

from typing import NamedTuple

import numpy as np

from facetmine.compiled import Bytes, Floats, Ints, Shorts, inlined, kernel
from facetmine.mining.job import ASKED
from facetmine.mining.window import TITLE, VECTOR_LENGTH, Window

# Pairs are compared among this many rows; the rest join the facets found there. That keeps time
# linear in the window, and a topic of 1% of the hits still has five of them in the sample.
SAMPLE = 500

ONE = 1 << 12  # A cosine of 1.
_PRODUCT_BITS = 12  # Takes a product of two unit lengths down to ONE.


class Profiles(NamedTuple):
    """Unit TF-IDF vectors by row, without the features that no two sampled rows share."""

    starts: Ints
    columns: Ints
    weights: Shorts
    column_starts: Ints  # Room for each column's sampled rows.


@kernel
def profile_rows(window: Window, marks: Bytes) -> Profiles:
    rows = len(window.positions)
    sample = min(rows, SAMPLE)
    df = np.zeros(len(marks), np.int32)
    for entry in range(window.starts[sample]):
        df[window.features[entry]] += 1
    idf = np.empty(sample + 1, np.float32)
    for count in range(sample + 1):
        idf[count] = np.log((sample + 1) / max(count, 1))
    tf = np.zeros(512, np.float32)
    for count in range(1, len(tf)):
        tf[count] = 1 + np.log(count)

    column_of = np.empty(len(marks), np.int32)
    column_starts = np.zeros(len(marks) + 1, np.int32)
    importance = np.empty(len(marks), np.float32)
    width = 0
    for feature in range(len(marks)):
        used = not marks[feature] & ASKED
        importance[feature] = idf[df[feature]] * used
        shared = used & (df[feature] > 1)
        column_of[feature] = width if shared else -1
        column_starts[width + 1] = column_starts[width] + df[feature]
        width += shared

    starts = np.zeros(rows + 1, np.int32)
    columns = np.empty(len(window.features) + 1, np.int32)
    raw = np.empty(len(window.features) + 1, np.float32)
    weights = np.empty(len(window.features), np.int16)
    size = 0
    for row in range(rows):
        square = np.float32(1e-9)
        for entry in range(window.starts[row], window.starts[row + 1]):
            feature = window.features[entry]
            count = window.counts[entry] + (window.evidence[entry] & TITLE != 0)
            weight = tf[count] * importance[feature]
            square += weight * weight
            columns[size], raw[size - starts[row]] = column_of[feature], weight
            size += column_of[feature] >= 0
        scale = np.float32(VECTOR_LENGTH / np.sqrt(square))
        for entry in range(starts[row], size):
            weights[entry] = np.int32(raw[entry - starts[row]] * scale)
        starts[row + 1] = size
    return Profiles(starts, columns[:size], weights[:size], column_starts[: width + 1])


@kernel
def word_cosines(profiles: Profiles) -> Shorts:
    starts, columns, weights, column_starts = profiles
    sample = min(len(starts) - 1, SAMPLE)
    cosines = np.zeros((sample, sample), np.int16)
    filled = column_starts.copy()
    earlier = np.empty((column_starts[-1], 2), np.uint16)
    products = np.zeros(sample, np.uint32)
    for row in range(sample):
        for entry in range(starts[row], starts[row + 1]):
            column, weight = columns[entry], np.uint32(weights[entry])
            end = np.uint64(filled[column])
            for at in range(np.uint64(column_starts[column]), end):
                products[earlier[at, 0]] += weight * earlier[at, 1]
            earlier[end, 0], earlier[end, 1] = row, weight
            filled[column] += 1
        for other in range(row):
            cosines[row, other] = cosines[other, row] = products[other] >> _PRODUCT_BITS
            products[other] = 0
    return cosines


@kernel
def vector_cosines(vectors: Shorts) -> Shorts:
    sample = min(len(vectors), SAMPLE)
    cosines = np.zeros((sample, sample), np.int16)
    for row in range(sample):
        for other in range(row):
            total = np.int32(0)
            for d in range(vectors.shape[1]):
                total = np.int32(total + np.int32(vectors[row, d]) * np.int32(vectors[other, d]))
            cosines[row, other] = cosines[other, row] = total >> _PRODUCT_BITS
    return cosines
