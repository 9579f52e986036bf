"""Signing in, and the pages that set up the ways to do it."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.mfa.base.views import AuthenticateView
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.openid_connect.views import callback
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from flawdash.accounts.access import Role, public, requires, user_of
from flawdash.accounts.adapters import PROVIDER
from flawdash.accounts.forms import CodeForm, LoginForm, PolicyForm
from flawdash.accounts.models import SignInPolicy
from flawdash.ui.editing import one_save_at_a_time


class _Login(LoginView):
    """Django's form, with allauth's throttling and second step."""

    template_name = "accounts/login.html"
    authentication_form = LoginForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(policy=SignInPolicy.current(), provider=provider_name(), **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        if self.request.user.is_authenticated:
            auth.logout(self.request)
        response: HttpResponse = perform_login(self.request, form.get_user(), redirect_url=self.get_success_url())
        return response


login = public(_Login.as_view())
_second_step = AuthenticateView.as_view(template_name="accounts/code.html", form_class=CodeForm)


@public
def second_step(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and "code" not in request.POST:  # allauth would take it for a security key
        return redirect(request.path)
    response: HttpResponse = _second_step(request)
    return response


@public
@require_safe
def to_provider(request: HttpRequest) -> HttpResponse:
    return _provider_redirect(request, get_next_redirect_url(request))


@public
@require_safe
def from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    response: HttpResponse = callback(request, provider_id)
    return response


@requires(Role.VIEWER, enrolling=True)
@reauthentication_required(app="allauth.mfa")  # type: ignore[untyped-decorator]
def connect(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "accounts/connect.html", {"provider": provider_name()})
    address = _provider_redirect(request, "/account/", connecting=user_of(request).pk)["Location"]
    page = render(request, "accounts/connect.html", {"provider": provider_name(), "address": address})
    page["Refresh"] = f"0; url={address}"  # the content security policy lets no form lead to another site
    return page


@requires(Role.ADMIN)
@one_save_at_a_time
def policy(request: HttpRequest) -> HttpResponse:
    form = PolicyForm(request.POST if request.method == "POST" else None, editor=user_of(request))
    if form.is_valid():
        form.save()
        messages.success(request, "The rules for signing in are saved.")
        return redirect("accounts:users")
    return render(request, "accounts/policy.html", {"form": form, "provider": provider_name()})


def provider_name() -> str:
    return settings.SINGLE_SIGN_ON.name if settings.SINGLE_SIGN_ON else ""


def _provider_redirect(request: HttpRequest, next_url: str | None, connecting: int | None = None) -> HttpResponse:
    """allauth's own view would let the address choose the scopes, and ask to connect an account."""
    if settings.SINGLE_SIGN_ON is None:
        raise Http404("Single sign-on is not set up.")
    adapter = get_adapter()
    provider = adapter.get_provider(request, PROVIDER)
    try:
        response: HttpResponse = provider.redirect(request, "login", next_url, data=connecting)
    except (OSError, KeyError) as error:  # its discovery document is out of reach, or is something else
        adapter.on_authentication_error(request, provider, exception=repr(error))
    return response
