"""The two checks that every view makes: the user's role, and whether they are a member of the corpus."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from allauth.mfa.utils import is_mfa_enabled
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRedirect

from flawdash.accounts.models import Membership, SignInPolicy
from flawdash.accounts.models import Role as Role
from flawdash.accounts.submissions import SESSION_ENDED, once, page_of
from flawdash.corpora.models import Corpus

View = TypeVar("View", bound=Callable[..., HttpResponseBase])
Row = TypeVar("Row", bound=Model)


def requires(role: Role, *, enrolling: bool = False) -> Callable[[View], View]:
    """A view for `enrolling` is open to someone who has yet to set up the second factor that the site requires."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            policy = SignInPolicy.current()
            if isinstance(request.user, User) and not policy.passwords and not uses_provider(request.user):
                logout(request)
            if not request.user.is_authenticated:
                if request.method == "POST":
                    messages.warning(request, SESSION_ENDED)
                return _leave_for(request, redirect_to_login(page_of(request)))
            if policy.second_factor and not enrolling and not _has_second_factor(user_of(request)):
                messages.warning(request, "This site requires two-factor sign-in. Set it up to go on.")
                return _leave_for(request, redirect("mfa_index"))
            if not has_role(user_of(request), role):
                raise PermissionDenied(f"This needs the {role} role. An admin can give it to you.")
            return once(request, lambda: view(request, *args, **kwargs))

        vars(checked)["required_role"] = role
        return cast(View, checked)

    return decorate


def _leave_for(request: HttpRequest, page: HttpResponseBase) -> HttpResponseBase:
    """htmx would follow a plain redirect, and swap the new page into a corner of this one."""
    return HttpResponseClientRedirect(page["Location"]) if "HX-Request" in request.headers else page


def _has_second_factor(user: User) -> bool:
    return uses_provider(user) or bool(is_mfa_enabled(user))


def uses_provider(user: User) -> bool:
    """Whether the user signs in through single sign-on, and so has no password here."""
    return hasattr(user, "profile") and user.profile.vouched_until is not None


def public(view: View) -> View:
    """Declare that a view is meant to answer without a sign-in."""
    vars(view)["required_role"] = None
    return view


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMIN
    return Role(user.profile.role) if hasattr(user, "profile") else Role.VIEWER


def has_role(user: User, role: Role) -> bool:
    return user.is_active and Role.values.index(role_of(user)) >= Role.values.index(role)


def visible(user: User, rows: QuerySet[Row], via: str = "corpus") -> QuerySet[Row]:
    """Keep the rows of the user's corpora. `via` is the lookup from a row to its corpus."""
    if has_role(user, Role.ADMIN):
        return rows
    return rows.filter(**{f"{via}__in": Membership.objects.filter(user=user).values("corpus_id")})


def visible_or_404(user: User, rows: QuerySet[Row], via: str = "corpus", **lookup: object) -> Row:
    """Another corpus's row looks like a missing one, so that its existence is not given away."""
    return get_object_or_404(visible(user, rows, via), **lookup)


def visible_corpora(user: User) -> QuerySet[Corpus]:
    return visible(user, Corpus.objects.all(), via="pk")


def triagers_of(corpus_id: int) -> QuerySet[User]:
    """Those who may decide on the corpus's findings."""
    members = Q(profile__role=Role.TRIAGER, pk__in=Membership.objects.filter(corpus=corpus_id).values("user_id"))
    admins = Q(is_superuser=True) | Q(profile__role=Role.ADMIN)
    return User.objects.filter(members | admins, is_active=True).order_by("username")


def grant(user: User, corpus: Corpus) -> None:
    Membership.objects.update_or_create(user=user, corpus=corpus, defaults={"from_group": False})
