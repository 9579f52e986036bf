"""Cross-site scripting that one function shows by its shape, wherever its data comes from."""

from scanner.checks import Check
from scanner.languages.javascript.markup import filters, links, markdown, unescaped

MARKUP_CHECKS = tuple(Check(each.claims, each.HINTS) for each in (unescaped, links, markdown, filters))
