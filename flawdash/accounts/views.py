from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, has_role, public, requires, role_of, user_of, visible_corpora
from flawdash.accounts.forms import TokenForm, UserForm
from flawdash.accounts.models import ApiToken
from flawdash.accounts.sign_in import provider_name
from flawdash.accounts.submissions import acted
from flawdash.accounts.tokens import issue_token
from flawdash.ui.editing import one_save_at_a_time

logout = public(LogoutView.as_view(next_page="account_login"))


@requires(Role.VIEWER)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, form, secret = user_of(request), TokenForm(request.POST or None), ""
    if form.is_valid():
        _, secret = issue_token(user, form.cleaned_data["name"])
        form = TokenForm()
    context = {
        "form": form,
        "secret": secret,
        "tokens": user.api_tokens.all(),
        "role": role_of(user),
        "provider": provider_name(),
        "corpus_count": visible_corpora(user).count(),
    }
    page = render(request, "accounts/account.html", context)
    return acted(page, request.path) if secret else page


@requires(Role.VIEWER)
@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    user = user_of(request)
    token = get_object_or_404(ApiToken.objects.all() if has_role(user, Role.ADMIN) else user.api_tokens, pk=token_id)
    token.delete()
    messages.success(request, f"The token “{token.name}” is revoked.")
    return redirect("accounts:account") if token.user == user else redirect("accounts:edit_user", token.user_id)


@requires(Role.VIEWER)
def password(request: HttpRequest) -> HttpResponse:
    form = PasswordChangeForm(user_of(request), request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("accounts:account")
    return render(request, "accounts/password.html", {"form": form})


@requires(Role.ADMIN)
def users(request: HttpRequest) -> HttpResponse:
    people = User.objects.select_related("profile").prefetch_related("memberships__corpus").order_by("username")
    with_codes = set(Authenticator.objects.values_list("user_id", flat=True))
    rows = [(person, role_of(person), person.pk in with_codes) for person in people]
    return render(request, "accounts/users.html", {"people": rows})


@requires(Role.ADMIN)
@one_save_at_a_time
def edit_user(request: HttpRequest, user_id: int | None = None) -> HttpResponse:
    person = None if user_id is None else get_object_or_404(User, pk=user_id)
    form = UserForm(request.POST or None, editor=user_of(request), person=person)
    if form.is_valid():
        saved = form.save(request.session.session_key)
        if saved == request.user:
            update_session_auth_hash(request, saved)
        messages.success(request, f"{saved.username} is saved.")
        return redirect("accounts:users")
    context = {"name": person.username, "tokens": person.api_tokens.all()} if person else {"name": ""}
    return render(request, "accounts/user.html", {"form": form, **context})
