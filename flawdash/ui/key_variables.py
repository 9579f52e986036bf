"""Forms name a key by its environment variable, whose value is then sent to an address that the form also gives."""

from django.forms import ValidationError


def check_not_own_setting(name: str) -> None:
    if name.startswith("FLAWDASH_") or name in ("DATABASE_URL", "REDIS_URL"):
        raise ValidationError("That variable is one of FlawDash's own settings, and may not be sent out.")
