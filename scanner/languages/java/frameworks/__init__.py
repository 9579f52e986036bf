"""Web frameworks for Java, one a file."""
