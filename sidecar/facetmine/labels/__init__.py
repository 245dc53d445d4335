"""From a hierarchy of hits to its labels. Pure and synchronous."""
