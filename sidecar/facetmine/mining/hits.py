"""The default algorithm: recursive modularity communities of the hits' nearest-neighbour graph."""

import numpy as np

from facetmine.compiled import Ints
from facetmine.mining import membership
from facetmine.mining.graph import Graph, Miner, modularity
from facetmine.mining.hierarchy import Group
from facetmine.mining.job import Job
from facetmine.mining.membership import Division, place, reassign, without_leftovers
from facetmine.mining.merging import merge
from facetmine.mining.neighbours import neighbour_graph
from facetmine.mining.similarity import SAMPLE, compare_rows, profile_rows, pulls_past_sample
from facetmine.trained import trained

T = dict(top=-0.3, sub=1.5, single=3.0, q=0.3, least=12)

_NO_PULLS = np.empty((2, 0, 0), np.float32)


class HitMining:
    def __init__(self, job: Job, miner: Miner) -> None:
        self._options, self._miner, self._vectors = job.options, miner, job.window.vectors
        self._profiles = profile_rows(job.window, job.marks)
        self._views, self.mined = compare_rows(self._profiles, self._vectors)
        self._weights = trained().merging["vectors" if self._vectors.size else "words"]
        self._smallest = 3 if job.window.rows >= 12 else 2

    def communities(self, nodes: Ints) -> tuple[Graph, Division]:
        graph = neighbour_graph(self._views, nodes)
        division = reassign(self._views, nodes, self._miner(graph))
        return graph, without_leftovers(self._views, nodes, division, membership.P)

    def split(self, rows: Ints, depth: int) -> tuple[list[Group], float]:
        """The groups among these rows, each with its own, and the modularity of that division."""
        nodes = rows[self.mined[rows]]
        if len(nodes) < (T["least"] if depth > 1 else 2 * self._smallest):
            return [], 0.0
        graph, division = self.communities(nodes)
        topics, odds = merge(graph, division, self._weights, T["top"] if depth == 1 else T["sub"])
        one_topic = depth == 1 and odds > T["single"]
        if one_topic:
            topics, _ = merge(graph, division, self._weights, T["sub"])
        quality = modularity(graph, topics)
        if not len(division.sizes) or ((depth > 1 or one_topic) and quality < T["q"]):
            return [], quality
        groups = self._groups(rows, nodes, reassign(self._views, nodes, topics))
        for group in groups if depth < self._options.max_depth else ():
            group.children, group.modularity = self.split(group.rows, depth + 1)
        return groups, quality

    def _groups(self, rows: Ints, nodes: Ints, division: Division) -> list[Group]:
        pulls = _NO_PULLS
        if rows[-1] >= SAMPLE:
            rest, count = rows[rows >= SAMPLE], len(division.sizes)
            pulls = pulls_past_sample(
                self._profiles, self._vectors, nodes, division.groups, count, rest
            )
        bounds, members, strengths = place(division, nodes, rows, pulls, membership.P)
        starts = bounds.tolist()
        groups = [
            Group(members[start:end], strengths[start:end])
            for start, end in zip(starts, starts[1:], strict=False)
            if self._smallest <= end - start < len(rows)
        ]
        groups.sort(key=lambda group: -len(group.rows))
        return groups[: self._options.max_facets]


def mine_hits(job: Job, miner: Miner) -> list[Group]:
    return HitMining(job, miner).split(np.arange(job.window.rows, dtype=np.int32), 1)[0]
