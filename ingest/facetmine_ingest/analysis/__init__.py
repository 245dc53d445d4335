"""The steps from a field's value to the parts of its signature. `analyzer` runs them."""
