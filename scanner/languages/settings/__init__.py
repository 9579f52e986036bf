"""Settings files, manifests and API descriptions."""
