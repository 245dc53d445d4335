"""The write side of facetmine: text to signature, and signatures into an index."""
