"""From a labeller's ranking to the strings that a visitor reads."""

import numpy as np

from facetmine.labels.abbreviations import long_forms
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
    lines = chosen.tolist()
    distinct = list({feature for line in lines for feature in line} - {-1})
    forms = surface_forms(window, np.array(distinct, np.int32))
    spelt = long_forms(window, set(filter(str.isupper, forms))) if options.postprocess else {}
    text = {
        feature: f"{form} [{spelt[form]}]" if form in spelt else _capitalised(form)
        for feature, form in zip(distinct, forms, strict=True)
        if form
    }
    return [[text[feature] for feature in line if feature in text] for line in lines]


def _capitalised(form: str) -> str:
    """With a capital first letter, unless the word has its own capitals, as "iPhone" does."""
    return form[0].upper() + form[1:] if form.partition(" ")[0].islower() else form
