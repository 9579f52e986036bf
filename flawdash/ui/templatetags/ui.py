"""The tags and filters that any page may use, with `{% load ui %}`."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from django import template
from django.contrib.auth.models import AnonymousUser, User
from django.forms import BoundField
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince, timeuntil

from flawdash.accounts import access
from flawdash.ui.durations import duration
from flawdash.ui.highlight import highlight_lines
from scanner.model.printable import printable, printable_line

register = template.Library()
register.filter(duration)

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_LINE = '<div class="line {}" data-line="{}"><code>{}</code></div>'


@register.filter
def has_role(user: User | AnonymousUser, role: str) -> bool:
    return isinstance(user, User) and access.has_role(user, access.Role(role))


@register.filter
def percent(rate: float | str | None, digits: int = 1) -> str:
    if rate is None or isinstance(rate, str):  # a missing variable arrives as ""
        return "not measured"
    step = 10.0 ** -(digits + 2)
    # Rounding must not turn "almost always" into "always", nor "hardly ever" into "never".
    return f"{min(max(rate, step), 1 - step) if 0 < rate < 1 else rate:.{digits}%}"


@register.filter
def shown(text: object) -> str:
    return printable_line(str(text))


@register.filter
def prose(text: object) -> SafeString:
    """Untrusted sentences, with `code` set as code. No other markup is read."""
    return mark_safe(_CODE_SPAN.sub(r"<code>\1</code>", escape(printable(str(text)))))


@register.simple_tag
def badge(text: str, tone: str = "neutral") -> SafeString:
    return format_html('<span class="badge {}">{}</span>', tone, text)


@register.simple_tag
def severity(level: str) -> SafeString:
    return badge(level.capitalize(), f"severity {level}")


@register.simple_tag
def ago(moment: datetime | None) -> SafeString:
    if not moment:
        return mark_safe('<span class="muted">never</span>')
    age = timezone.now() - moment
    if abs(age) < timedelta(minutes=1):
        words = "just now"
    else:
        words = f"{timesince(moment, depth=1)} ago" if age > timedelta() else f"in {timeuntil(moment, depth=1)}"
    exact = date_format(timezone.localtime(moment), "j M Y, H:i T")
    return format_html('<time class="nowrap" datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.simple_tag
def age(moment: datetime) -> SafeString:
    """In calendar days, as deadlines are counted."""
    days = (timezone.localdate() - timezone.localdate(moment)).days
    words = "today" if days <= 0 else "1 day" if days == 1 else f"{days:,} days"
    exact = date_format(timezone.localtime(moment), "j M Y, H:i T")
    template = '<time class="muted small nowrap" datetime="{}" title="Opened {}">{}</time>'
    return format_html(template, moment.isoformat(), exact, words)


@register.simple_tag
def code(text: str, path: str = "", first_line: int = 1, marks: Collection[int] = ()) -> SafeString:
    lines = enumerate(highlight_lines(text.removesuffix("\n"), path), first_line)
    rows = (("marked" if number in marks else "", number, html) for number, html in lines)
    return format_html('<div class="code">{}</div>', format_html_join("", _LINE, rows))


@register.simple_tag
def diff(before: str, after: str) -> SafeString:
    old, new = printable(before).split("\n"), printable(after).split("\n")
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes():
        rows = []
        for action, old_start, old_end, new_start, new_end in group:
            if action == "equal":
                rows += [("", "", line) for line in old[old_start:old_end]]
            else:
                rows += [("removed", "−", line) for line in old[old_start:old_end]]
                rows += [("added", "+", line) for line in new[new_start:new_end]]
        hunks.append((group[0][1] + 1, format_html_join("", _LINE, rows)))
    if not hunks:
        return mark_safe('<p class="muted">The two are identical.</p>')
    body = format_html_join("", '<div class="gap">from line {}</div>{}', hunks)
    return format_html('<div class="code diff">{}</div>', body)


@register.simple_tag
def select(field: BoundField) -> SafeString:
    """A drop-down whose options say what it is for, so that it needs no label beside it."""
    choices = getattr(field.field, "choices", ())
    options = ((value, " selected" if str(value) == (field.value() or "") else "", label) for value, label in choices)
    body = format_html_join("", '<option value="{}"{}>{}</option>', options)
    return format_html('<select name="{}" aria-label="{}">{}</select>', field.html_name, field.label, body)


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, address: str, label: str, key: str = "", also: str = "") -> SafeString:
    """It is marked as current on its own pages, and on those under the addresses in `also`."""
    here, path = context["request"].path, address.partition("?")[0]
    current = here == path or (path != "/" and here.startswith((path, *also.split())))
    attributes = {"href": address, "data-go": key, "aria-current": "page" if current else ""}
    present = ((name, value) for name, value in attributes.items() if value)
    return format_html("<a{}>{}</a>", format_html_join("", ' {}="{}"', present), label)


@register.simple_block_tag
def capture(content: SafeString) -> SafeString:
    """`{% capture as name %}…{% endcapture %}` keeps rendered text, to use it twice."""
    return content
