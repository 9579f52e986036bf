"""Web frameworks for JavaScript and TypeScript, one a file."""
