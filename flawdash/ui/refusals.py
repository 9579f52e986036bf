"""Showing a service's refusal on the form that asked for it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm, ValidationError

from scanner.model.errors import InputError


def sentence(error: Exception) -> str:
    """Errors are worded to follow "flawdash: " in a terminal."""
    text = str(error)
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


@contextmanager
def refusals_in(form: BaseForm, field: str | None = None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        form.add_error(field, sentence(error))


@contextmanager
def as_field_error() -> Iterator[None]:
    """For a form's `clean_` methods."""
    try:
        yield
    except InputError as error:
        raise ValidationError(sentence(error)) from error
