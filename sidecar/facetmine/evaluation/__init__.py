"""Scoring trees against known classes, by the thesis's measures. See `docs/evaluation.md`."""
