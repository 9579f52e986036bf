"""The data that every stage shares: the IR, findings and results."""
