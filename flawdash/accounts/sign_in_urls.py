"""The routes that django-allauth knows by name. Its own lists would also offer sign-up, mail and password resets."""

from allauth.account.views import ReauthenticateView
from allauth.mfa.base.views import IndexView
from allauth.mfa.recovery_codes.views import GenerateRecoveryCodesView, ViewRecoveryCodesView
from allauth.mfa.totp.views import ActivateTOTPView, DeactivateTOTPView
from django.urls import path
from django.views.decorators.cache import never_cache

from flawdash.accounts import sign_in
from flawdash.accounts.access import Role, requires
from flawdash.accounts.adapters import PROVIDER

_OWN_PAGES = (
    ("confirm/", ReauthenticateView, "confirm", "account_reauthenticate"),
    ("two-factor/", IndexView, "two_factor", "mfa_index"),
    ("two-factor/on/", ActivateTOTPView, "two_factor_on", "mfa_activate_totp"),
    ("two-factor/off/", DeactivateTOTPView, "two_factor_off", "mfa_deactivate_totp"),
    ("two-factor/codes/", ViewRecoveryCodesView, "recovery_codes", "mfa_view_recovery_codes"),
    ("two-factor/codes/renew/", GenerateRecoveryCodesView, "recovery_codes_renew", "mfa_generate_recovery_codes"),
)
_signed_in = requires(Role.VIEWER, enrolling=True)

urlpatterns = [
    path("login/", sign_in.login, name="account_login"),
    path("login/code/", sign_in.second_step, name="mfa_authenticate"),
    path("login/oidc/", sign_in.to_provider, name="openid_connect_login"),
    path("login/oidc/callback/", sign_in.from_provider, {"provider_id": PROVIDER}, name="openid_connect_callback"),
    *(
        path(
            f"account/{route}", _signed_in(never_cache(view.as_view(template_name=f"accounts/{page}.html"))), name=name
        )
        for route, view, page, name in _OWN_PAGES
    ),
]
