"""A scan from a snapshot to a result: the pipeline, its cache, matching and the gate."""
