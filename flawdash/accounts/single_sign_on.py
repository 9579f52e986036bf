"""From what an OpenID provider says of someone to their account, role and corpora."""

from collections.abc import Mapping
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from allauth.socialaccount.models import SocialAccount, SocialLogin
from allauth.utils import generate_unique_username
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from flawdash.accounts.access import role_of
from flawdash.accounts.models import Membership, Profile, Role
from flawdash.accounts.users import end_sessions, forget_identity, forget_second_factor, set_role
from flawdash.corpora.models import Corpus
from flawdash.site.environment import SingleSignOn

# The provider tells nobody when someone leaves, so what it vouched for runs out.
SESSION_LIFE = timedelta(hours=12)
TOKEN_LIFE = timedelta(days=30)

Claims = Mapping[str, Any]


class RefusedError(Exception):
    """The message is for the person who tried to sign in."""


class Access(NamedTuple):
    role: Role
    patterns: list[str]  # for the names of corpora


def admit(request: HttpRequest, login: SocialLogin, config: SingleSignOn, connecting: User | None) -> None:
    """Give `login` its user, with the access that their groups give now. `connecting` proved their local password."""
    sources = _claims_of(login)
    access = _access(sources, config)
    if access is None:
        if login.is_existing:
            Profile.objects.filter(user=login.user).update(vouched_until=timezone.now())
            end_sessions(login.user)
        raise RefusedError("You are in no group that has access to this site. Ask an admin.")
    if login.is_existing and connecting:
        raise RefusedError(f"That identity already signs in as {login.user.username}.")
    address, issuer = _verified_address(sources), sources[0]["iss"]
    with transaction.atomic():
        user = login.user if login.is_existing else connecting or _known_by(address, issuer) or _newcomer(sources)
        if not user.is_active:
            raise RefusedError("Your account is disabled. Ask an admin.")
        if not login.is_existing:
            if user.pk and role_of(user) == Role.ADMIN != access.role:  # or the site could lose its only admin
                raise RefusedError(f"{user.username} is an admin, but your groups would make it a {access.role}.")
            _hand_over(request, login, user)
        _apply(user, access)
        if address and not User.objects.filter(email__iexact=address).exists():
            user.email = address
            user.save(update_fields=["email"])


def _claims_of(login: SocialLogin) -> list[Claims]:
    """Providers differ in whether a claim is in the ID token or in the user's info."""
    token, info = (login.account.extra_data.get(name, {}) for name in ("id_token", "userinfo"))
    if not token.get("sub") or info.get("sub", token["sub"]) != token["sub"]:
        raise RefusedError("The provider sent no ID token for you.")
    return [token, info]


def _access(sources: list[Claims], config: SingleSignOn) -> Access | None:
    """A role holds for all of a user's corpora, so a group that may only view adds none to a triager's."""
    groups = {group for claims in sources for group in _groups(claims, config.groups_claim)}
    grants = [grant for group, grant in config.groups.items() if group in groups]
    if not grants:
        return None
    role = max((grant.role for grant in grants), key=Role.values.index)
    return Access(Role(role), [pattern for grant in grants if grant.role == role for pattern in grant.corpora])


def _groups(claims: Claims, name: str) -> list[str]:
    """`name` may hold dots itself, or be a path such as `realm_access.roles`."""
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    return [group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)]


def _verified_address(sources: list[Claims]) -> str:
    verified = (claims.get("email") for claims in sources if claims.get("email_verified") in (True, "true"))
    return next((address for address in verified if isinstance(address, str)), "")


def _known_by(address: str, issuer: str) -> User | None:
    """No user sets their own address. One who has an identity at this issuer is someone else: addresses are reused."""
    taken = SocialAccount.objects.filter(extra_data__id_token__iss=issuer).values("user")
    unclaimed = User.objects.exclude(email="").exclude(pk__in=taken)
    return next((user for user in unclaimed if user.email.lower() == address.lower()), None)


def _newcomer(sources: list[Claims]) -> User:
    names = [claims.get(key) for key in ("preferred_username", "email", "name") for claims in sources]
    return User(username=generate_unique_username(names))


def _hand_over(request: HttpRequest, login: SocialLogin, user: User) -> None:
    """From now on the provider is the only way in: a password would outlast their leaving."""
    user.set_unusable_password()
    if user.pk:
        forget_identity(user)
        forget_second_factor(user)
    login.connect(request, user)


def _apply(user: User, access: Access) -> None:
    set_role(user, access.role)
    Profile.objects.filter(user=user).update(vouched_until=timezone.now() + TOKEN_LIFE)
    patterns = [pattern.casefold() for pattern in access.patterns]
    corpora = Corpus.objects.values_list("pk", "name")
    granted = [pk for pk, name in corpora if any(fnmatchcase(name.casefold(), pattern) for pattern in patterns)]
    user.memberships.filter(from_group=True).exclude(corpus__in=granted).delete()
    memberships = (Membership(user=user, corpus_id=pk, from_group=True) for pk in granted)
    Membership.objects.bulk_create(memberships, ignore_conflicts=True)
