"""Reading a source tree: which files are scanned, which are skipped and why, and what text they hold."""
