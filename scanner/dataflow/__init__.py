"""Follows data from sources to sinks, over the IR of any language.

`analysis` runs one unit; `summaries` does so bottom-up, and `inflows` passes request data top-down; `claims` says
what that adds up to. Limits count steps, never seconds, and nothing depends on the order in which units are asked for.
"""
