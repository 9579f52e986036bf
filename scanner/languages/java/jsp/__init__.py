"""JavaServer Pages."""
