"""Other scanners' reports, made into findings: read, fitted to the source, and located in it."""
