"""API tokens. A token is 256 random bits, so a fast hash protects it as well as a slow one would."""

import secrets
from datetime import timedelta
from hashlib import sha256

from django.contrib.auth.models import User
from django.utils import timezone

from flawdash.accounts.models import ApiToken

_USE_RECORDED_EVERY = timedelta(minutes=1)  # polling must not write on each request


class LapsedError(Exception):
    """Single sign-on has not vouched for a token's user lately."""


def issue_token(user: User, name: str) -> tuple[ApiToken, str]:
    secret = f"fd_{secrets.token_urlsafe(32)}"
    return ApiToken.objects.create(user=user, name=name, prefix=secret[:9], digest=_digest(secret)), secret


def user_for_token(secret: str) -> User | None:
    token = ApiToken.objects.select_related("user__profile").filter(digest=_digest(secret)).first()
    if token is None or not token.user.is_active:
        return None
    now = timezone.now()
    if hasattr(token.user, "profile") and (token.user.profile.vouched_until or now) < now:
        raise LapsedError("This token works again once its user has signed in to the dashboard.")
    if token.last_used is None or now - token.last_used > _USE_RECORDED_EVERY:
        ApiToken.objects.filter(pk=token.pk).update(last_used=now)
    return token.user


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
