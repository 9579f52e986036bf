"""Web frameworks for PHP, one a file."""
