"""Web frameworks for Go, one a file."""
