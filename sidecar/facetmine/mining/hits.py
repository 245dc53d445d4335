"""The default algorithm: recursive modularity communities of the hits' nearest-neighbour graph."""

import numpy as np

from facetmine.compiled import Ints
from facetmine.mining.graph import Graph, Miner, modularity
from facetmine.mining.hierarchy import Group
from facetmine.mining.job import Job
from facetmine.mining.similarity import profile_rows, vector_cosines, word_cosines


def mine_hits(job: Job, miner: Miner) -> list[Group]:
    cosines = word_cosines(profile_rows(job.window, job.marks)) * 2.0
    cosines += vector_cosines(job.window.vectors)

    def split(rows: Ints, depth: int) -> tuple[list[Group], float]:
        alike = cosines[np.ix_(rows, rows)]
        neighbours = min(16, max(2, len(rows) // 4), len(rows) - 1)
        near = alike * (alike >= np.sort(alike, axis=1)[:, -neighbours, None])
        edges = (near + near.T).clip(0).astype(np.int64)
        starts = np.concatenate([[0], (edges > 0).sum(axis=1).cumsum()]).astype(np.int32)
        graph = Graph(starts, edges.nonzero()[1].astype(np.int32), edges[edges > 0])
        communities = miner(graph)
        groups = []
        for community in np.argsort(-np.bincount(communities))[: job.options.max_facets]:
            inside = communities == community
            if inside.sum() >= 3:
                pull = alike[np.ix_(inside, inside)].mean(axis=1).clip(1)
                group = Group(rows[inside], (pull / pull.max()).astype(np.float32))
                if depth < job.options.max_depth and inside.sum() >= 12:
                    children, group.modularity = split(group.rows, depth + 1)
                    group.children = children if group.modularity > 0.2 else []
                groups.append(group)
        return groups, modularity(graph, communities)

    return split(np.arange(len(cosines), dtype=np.int32), 1)[0]
