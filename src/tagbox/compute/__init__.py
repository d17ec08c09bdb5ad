"""Where work runs: threads, a Ray cluster, and the device of the networks."""
