"""Web frameworks for Python, one a file."""
