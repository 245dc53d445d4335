"""Labelled topic facets for OpenSearch and Elasticsearch."""
