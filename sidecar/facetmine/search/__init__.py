"""A faceted search over HTTP. `docs/searching.md` describes it from the outside."""

from facetmine.search.request import may_hold_facets
from facetmine.search.searcher import Searcher

__all__ = ["Searcher", "may_hold_facets"]
