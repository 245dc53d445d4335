"""Documents out of files, folders and standard input. `docs/files.md` lists the formats."""

from facetmine.readers.collection import Collection, read_documents
from facetmine.readers.sources import FORMATS

__all__ = ["FORMATS", "Collection", "read_documents"]
