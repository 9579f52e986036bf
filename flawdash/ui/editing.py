"""Forms that edit something stored refuse to save over a change that their user has not seen."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django import forms
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse, QueryDict

from scanner.model.hashing import digest

View = TypeVar("View", bound=Callable[..., HttpResponse])

STALE = "Someone changed this while you had it open, so nothing was saved. Check the marked fields and save again."
_SETTINGS_LOCK = 0x466C6177  # any number that no other advisory lock uses


class RefusesStaleSaves(forms.BaseForm):
    """List it first among a form's bases. `ui/form.html` sends back `seen`, a hash of each stored value.

    A refused form comes back with what its user typed, and the other person's change in the fields left alone.
    """

    @property
    def seen(self) -> str:
        return " ".join(f"{field.name}:{_hash(field.initial)}" for field in self)

    def full_clean(self) -> None:
        seen = dict(pair.partition(":")[::2] for pair in self.data.get("seen", "").split())
        moved = [field for field in self if field.name in seen and seen[field.name] != _hash(field.initial)]
        untouched = [field for field in moved if seen[field.name] == _hash(field.data)]
        if untouched:
            self.data = data = cast(QueryDict, self.data).copy()
            for field in untouched:
                data.setlist(field.html_name, _texts(field.initial))
        super().full_clean()
        if moved:
            self.add_error(None, STALE)
        for field in moved:
            theirs = f"They set it to “{_in_words(field)}”, and you to what is shown."
            self.add_error(field.name, "They changed this to what is shown." if field in untouched else theirs)


def one_save_at_a_time(view: View) -> View:
    """Nothing that such a view checks, such as that a name is free, can change before it saves."""

    @wraps(view)
    def locked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST":
            return view(request, *args, **kwargs)
        with transaction.atomic():  # on SQLite, this takes the one lock that there is
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_SETTINGS_LOCK])
            return view(request, *args, **kwargs)

    return cast(View, locked)


def _texts(value: object) -> list[str]:
    """A stored value and the same value sent by a browser give the same texts."""
    values = value if isinstance(value, list) else [value]
    texts = (str(each).replace("\r\n", "\n").strip() for each in values if each is not None and each is not False)
    return sorted(filter(None, texts))


def _hash(value: object) -> str:
    return digest(ascii(_texts(value)))[:12]


def _in_words(field: forms.BoundField) -> str:
    labels = {str(value): str(label) for value, label in getattr(field.field, "choices", ())}
    return ", ".join(labels.get(text, text) for text in _texts(field.initial))
