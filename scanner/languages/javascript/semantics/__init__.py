"""What JavaScript and its libraries do that no rule can say."""

from scanner.languages.javascript.semantics.calls import call_javascript, is_callback, runs_its_callback, type_tested

__all__ = ["call_javascript", "is_callback", "runs_its_callback", "type_tested"]
