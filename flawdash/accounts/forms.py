from typing import Any

from allauth.account.adapter import get_adapter
from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, UsernameField
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.db import transaction
from django.utils import timezone

from flawdash.accounts.access import role_of, uses_provider
from flawdash.accounts.models import CacheEntry, Role, SignInPolicy
from flawdash.accounts.users import forget_second_factor, revoke_credentials, set_access
from flawdash.corpora.models import Corpus
from flawdash.ui.editing import RefusesStaleSaves


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if not SignInPolicy.current().passwords:
            raise forms.ValidationError("Local passwords are off.")
        if not self.errors:
            CacheEntry.objects.filter(expires__lt=timezone.now()).delete()  # Django's cache would keep them
            self.user_cache = get_adapter(self.request).authenticate(self.request, **self.cleaned_data)
            if self.user_cache is None:
                raise self.get_invalid_login_error()
        return self.cleaned_data


class CodeForm(AuthenticateForm):  # type: ignore[misc]
    code = forms.CharField(widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True}))


class PolicyForm(RefusesStaleSaves, forms.ModelForm[SignInPolicy]):
    class Meta:
        model = SignInPolicy
        fields = ("passwords", "second_factor")
        labels = {"passwords": "Allow local passwords", "second_factor": "Require two-factor sign-in"}
        help_texts = {
            "passwords": "Switched off, it signs local accounts out. Their API tokens keep working.",
            "second_factor": "Someone with a password and no authenticator app sees nothing until they set one up.",
        }

    def __init__(self, data: Any, *, editor: User) -> None:
        super().__init__(data, instance=SignInPolicy.current())
        self.editor = editor

    def clean_passwords(self) -> bool:
        allowed: bool = self.cleaned_data["passwords"]
        if not allowed and not (settings.SINGLE_SIGN_ON and uses_provider(self.editor)):
            raise forms.ValidationError("That would lock you out. Sign in through single sign-on first.")
        return allowed


class TokenForm(forms.Form):
    name = forms.CharField(max_length=80, help_text="What will use it, such as “CI for the shop”.")


class UserForm(RefusesStaleSaves, forms.Form):
    """Adds a user, or edits `person`, on behalf of the admin `editor`."""

    username = UsernameField(max_length=150, validators=[User.username_validator])
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    email = forms.EmailField(
        label="Email address",
        required=False,
        help_text="For CODEOWNERS. Whoever proves it through single sign-on takes a local account over.",
    )
    forget_second_factor = forms.BooleanField(
        label="Reset two-factor sign-in",
        required=False,
        help_text="If they lost their app and codes. It ends their sessions and tokens.",
    )
    role = forms.ChoiceField(
        initial=Role.TRIAGER,
        widget=forms.RadioSelect,
        choices=[
            (Role.VIEWER, "Viewer: reads and exports"),
            (Role.TRIAGER, "Triager: also decides, uploads code and starts runs"),
            (Role.ADMIN, "Admin: also manages users, judges and every corpus"),
        ],
    )
    corpora = forms.ModelMultipleChoiceField(
        Corpus.objects.order_by("name"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A viewer or triager sees only these.",
    )
    is_active = forms.BooleanField(
        label="May sign in",
        required=False,
        initial=True,
        help_text="Switch this off when someone leaves. Their sessions and tokens end; their decisions stay logged.",
    )

    def __init__(self, data: Any, *, editor: User, person: User | None = None) -> None:
        super().__init__(data)
        self.editor, self.person = editor, person or User()
        if person:
            self.initial = {
                "username": person.username,
                "email": person.email,
                "role": role_of(person),
                "corpora": list(person.memberships.filter(from_group=False).values_list("corpus_id", flat=True)),
                "is_active": person.is_active,
            }
            self.fields["password"].required = False
            self.fields["password"].help_text = "Leave it empty to keep it. A new one ends their sessions and tokens."
        if person and uses_provider(person):
            del self.fields["password"]
            self.fields["role"].disabled = True
            self.fields["role"].help_text = "Their groups set it at each sign-in."
            self.fields["corpora"].help_text = "Besides those that their groups give."
        if not person or person == editor or not is_mfa_enabled(person):  # one's own takes the password
            del self.fields["forget_second_factor"]

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exclude(pk=self.person.pk).exists():
            raise forms.ValidationError("Another user has this name.")
        return name

    def clean_email(self) -> str:
        address: str = self.cleaned_data["email"]
        if address and User.objects.filter(email__iexact=address).exclude(pk=self.person.pk).exists():
            raise forms.ValidationError("Another user has this address.")
        return address

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        if password:
            validate_password(password, User(username=self.cleaned_data.get("username", "")))
        return password

    def clean(self) -> None:
        stays_admin = self.cleaned_data.get("role") == Role.ADMIN and self.cleaned_data.get("is_active")
        if self.person == self.editor and not stays_admin:  # so the site always has an admin
            raise forms.ValidationError("You cannot take away your own admin role or sign-in. Ask another admin.")

    @transaction.atomic
    def save(self, editors_session: str | None) -> User:
        person, values = self.person, self.cleaned_data
        person.username, person.is_active = values["username"], values["is_active"]
        person.email = values["email"]
        if values.get("password"):
            person.set_password(values["password"])
        person.save()
        if values.get("forget_second_factor"):
            forget_second_factor(person)
        if values.get("password") or values.get("forget_second_factor") or "is_active" in self.changed_data:
            revoke_credentials(person, keep_session=editors_session)
        set_access(person, Role(values["role"]), values["corpora"])
        return person
