"""Adding users and setting what they may do."""

from collections.abc import Iterable

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from flawdash.accounts import attempts
from flawdash.accounts.access import grant
from flawdash.accounts.models import Profile, Role
from flawdash.corpora.models import Corpus


@transaction.atomic
def create_user(name: str, password: str | None, role: Role, corpora: Iterable[Corpus] = ()) -> User:
    user = User.objects.create_user(name, password=password)
    set_access(user, role, corpora)
    return user


@transaction.atomic
def set_access(user: User, role: Role, corpora: Iterable[Corpus]) -> None:
    user.profile, _ = Profile.objects.update_or_create(user=user, defaults={"role": role})
    if user.is_superuser and role != Role.ADMIN:
        user.is_superuser = False
        user.save(update_fields=["is_superuser"])
    user.memberships.all().delete()
    for corpus in corpora:
        grant(user, corpus)


def revoke_credentials(user: User, keep_session: str | None = None) -> None:
    """After a reset or a change of "may sign in", the password is the only way in, and no lock-out bars it."""
    user.api_tokens.all().delete()
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=keep_session)
    theirs = [session.pk for session in sessions.iterator() if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()
    attempts.forgive(user.username)
