"""Points in time as users give and read them. A day stands for its start, in the site's time zone."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.formats import date_format

_DAYS_AGO = re.compile(r"([0-9]{1,4})d")


class MomentField(forms.DateTimeField):
    default_error_messages = {"invalid": "Give a day, such as 2026-12-25, an ISO 8601 time, or days ago, such as 7d."}

    def to_python(self, value: Any) -> datetime | None:
        if found := _DAYS_AGO.fullmatch(str(value)):
            return days_ago(int(found[1]))
        moment = super().to_python(value)
        if moment and not 1970 <= moment.year <= 9000:  # at the calendar's ends, a change of zone overflows
            raise forms.ValidationError(self.error_messages["invalid"])
        return moment


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())


def days_ago(days: int) -> datetime:
    return start_of(timezone.localdate() - timedelta(days=days))


def in_address(moment: datetime) -> str:
    day = timezone.localdate(moment)
    return day.isoformat() if moment == start_of(day) else moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def in_words(moment: datetime) -> str:
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localdate().year else " Y"
    return date_format(local, f"D j M{year}" if local.time() == time.min else f"D j M{year}, H:i")


def recent() -> dict[str, str]:
    """What a "since" menu offers: each day of the past week, then longer spans."""
    names = {0: "today", 1: "yesterday"}
    week = {in_address(days_ago(days)): names.get(days) or date_format(days_ago(days), "l") for days in range(7)}
    return week | {f"{days}d": f"{days} days ago" for days in (7, 30, 90)}
