"""The rules that a corpus is scanned with."""

from functools import lru_cache

from scanner.program.rulebook import Rules
from scanner.scan.inputs import load_rules


@lru_cache(maxsize=4)
def corpus_rules(text: str) -> Rules:
    """The built-in rules, and those in `text`. Raises InputError."""
    return load_rules(texts=[(text, "rules")] if text.strip() else [])
