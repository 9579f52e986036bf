"""Adding users and setting what they may do."""

from collections.abc import Iterable

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from flawdash.accounts.access import grant
from flawdash.accounts.models import CacheEntry, Profile, Role
from flawdash.corpora.models import Corpus


@transaction.atomic
def create_user(name: str, password: str | None, role: Role, corpora: Iterable[Corpus] = ()) -> User:
    user = User.objects.create_user(name, password=password)
    set_access(user, role, corpora)
    return user


@transaction.atomic
def set_access(user: User, role: Role, corpora: Iterable[Corpus]) -> None:
    """The corpora that a user's groups give are not touched."""
    set_role(user, role)
    user.memberships.filter(from_group=False).delete()
    for corpus in corpora:
        grant(user, corpus)


def set_role(user: User, role: Role) -> None:
    user.profile, _ = Profile.objects.update_or_create(user=user, defaults={"role": role})
    if user.is_superuser and role != Role.ADMIN:
        user.is_superuser = False
        user.save(update_fields=["is_superuser"])


def revoke_credentials(user: User, keep_session: str | None = None) -> None:
    """After a reset or a change of "may sign in", signing in afresh is the only way in, and no lock-out bars it."""
    user.api_tokens.all().delete()
    end_sessions(user, keep_session)
    CacheEntry.objects.filter(cache_key__contains=":login_failed:").delete()  # all, as the address may be locked too


def end_sessions(user: User, keep: str | None = None) -> None:
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=keep)
    theirs = [session.pk for session in sessions.iterator() if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def forget_second_factor(user: User) -> None:
    Authenticator.objects.filter(user=user).delete()


def forget_identity(user: User) -> None:
    """Make it a local account."""
    SocialAccount.objects.filter(user=user).delete()
    Profile.objects.filter(user=user).update(vouched_until=None)
    user.memberships.filter(from_group=True).delete()
