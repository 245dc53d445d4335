"""facetmine's benchmarks. `python -m benchmarks --help` lists the parts."""
