"""From a labeller's ranking to the strings that a visitor reads."""

import numpy as np

from facetmine.labels.abbreviations import long_form
from facetmine.labels.choice import choose_labels, promote
from facetmine.labels.lexicon import lexicon, nouns_of
from facetmine.labels.ranking import Ranking
from facetmine.labels.surface import surface_forms
from facetmine.mining.hierarchy import Hierarchy
from facetmine.mining.job import Job
from facetmine.mining.window import ROLE
from facetmine_ingest.signature import Role


def name_facets(job: Job, hierarchy: Hierarchy, ranking: Ranking) -> list[list[str]]:
    """Each facet's labels, best first."""
    window, options = job.window, job.options
    ranked = ranking.features
    if options.boost_labels or (
        options.postprocess and Role.TAGS.value in window.sections[:, ROLE]
    ):
        ranked = promote(window, hierarchy, job.marks, ranked)
    chosen = choose_labels(
        hierarchy.parents,
        ranked,
        window.parts,
        job.marks,
        nouns_of(job),
        lexicon(),
        options.postprocess,
    )
    distinct = np.unique(chosen[chosen >= 0])
    text = {}
    for feature, form in zip(distinct.tolist(), surface_forms(window, distinct), strict=True):
        if options.postprocess and form.isupper() and (long := long_form(window, form)):
            text[feature] = f"{form} [{long}]"
        elif form:
            text[feature] = _capitalised(form)
    return [[text[feature] for feature in line if feature in text] for line in chosen.tolist()]


def _capitalised(form: str) -> str:
    """With a capital first letter, unless the word has its own capitals, as "iPhone" does."""
    return form[0].upper() + form[1:] if form.partition(" ")[0].islower() else form
