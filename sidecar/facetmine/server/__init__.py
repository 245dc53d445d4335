"""The proxy: everything about HTTP that is not a faceted search."""
