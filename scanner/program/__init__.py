"""A program as a whole: symbols, types, the call graph and routes."""
