"""The protocol of Carrot2's Elasticsearch plugin. `docs/carrot2.md` describes it."""

from facetmine.carrot2.handler import handle, is_request

__all__ = ["handle", "is_request"]
