"""A document vector for languages other than English, from their spaCy model's word vectors."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WEIGHTS = {"N": 1.0, "P": 1.0, "A": 0.5, "V": 0.5}


class WordVectors:
    def __init__(self, vectors: Any) -> None:
        self._vectors = vectors
        self._centre = vectors.data.mean(axis=0)

    def embed(self, words: list[str], letters: str) -> NDArray[np.float32]:
        counts = Counter(pair for pair in zip(words, letters, strict=True) if pair[1] in _WEIGHTS)
        total = np.zeros_like(self._centre)
        for (word, letter), count in counts.items():
            if (row := self._vectors.find(key=word)) >= 0:
                vector = self._vectors.data[row] - self._centre
                total += vector * (_WEIGHTS[letter] * count**0.5 / np.linalg.norm(vector))
        return total
