"""The limits past which a file is skipped. They count bytes and levels, never seconds, so every run agrees."""

MAX_FILE_BYTES = 2 * 1024 * 1024
# Of IR nodes. Whatever walks the IR may recurse with several frames a level and stay within Python's stack.
MAX_DEPTH = 120
MAX_COMMENT_RUN = 1000


class UnscannableError(Exception):
    """A file is past a limit, or cannot be parsed at all. The message is the reason for skipping it."""


def too_deep() -> UnscannableError:
    return UnscannableError(f"too deeply nested: over {MAX_DEPTH} levels")
