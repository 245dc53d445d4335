"""The default labeller."""

from collections.abc import Sequence

import numpy as np

from facetmine.labels.ranking import KEYWORDS, Ranking
from facetmine.mining.hierarchy import Group, Hierarchy
from facetmine.mining.job import Job
from facetmine.mining.window import WHOLE


def rank_learned(job: Job, groups: Sequence[Group], hierarchy: Hierarchy) -> Ranking:
    window = job.window
    rows = np.repeat(np.arange(window.rows), np.diff(window.starts))
    usable = np.zeros(len(window.keys), bool)
    usable[window.features[window.evidence & WHOLE > 0]] = True
    features = np.full((len(groups), KEYWORDS), -1, np.int32)
    scores = np.zeros(features.shape, np.float32)
    for facet, group in enumerate(groups):
        inside = np.bincount(window.features[np.isin(rows, group.rows)], minlength=len(usable))
        score = inside**2 / (window.df + 1) * usable * (job.marks & 3 == 0)
        best = np.argsort(-score, kind="stable")[: min(KEYWORDS, np.count_nonzero(score))]
        features[facet, : len(best)], scores[facet, : len(best)] = best, score[best]
    return Ranking(features, scores)
