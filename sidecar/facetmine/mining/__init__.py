"""From signatures to a hierarchy of hits. Pure and synchronous."""
