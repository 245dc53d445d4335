"""The parts of `facetmine demo`: its index, its example search and its sidecar."""

INDEX = "demo"
