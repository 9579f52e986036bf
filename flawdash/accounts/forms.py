from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UsernameField
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.db import transaction

from flawdash.accounts import attempts
from flawdash.accounts.access import role_of
from flawdash.accounts.models import Role
from flawdash.accounts.users import revoke_credentials, set_access
from flawdash.corpora.models import Corpus
from flawdash.ui.editing import RefusesStaleSaves


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        name = self.cleaned_data.get("username", "")
        address = self.request.META.get("REMOTE_ADDR", "")[:64] if self.request else ""
        if not attempts.admit(name, address):
            message = f"Too many failed attempts. Try again in {attempts.WINDOW_MINUTES} minutes."
            raise forms.ValidationError(message, code="limited")
        cleaned = super().clean()
        if self.user_cache is not None:
            attempts.forgive(name, address)
        return cleaned


class TokenForm(forms.Form):
    name = forms.CharField(max_length=80, help_text="What will use it, such as “CI for the shop”.")


class UserForm(RefusesStaleSaves, forms.Form):
    """Adds a user, or edits `person`, on behalf of the admin `editor`."""

    username = UsernameField(max_length=150, validators=[User.username_validator])
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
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
                "role": role_of(person),
                "corpora": list(person.memberships.values_list("corpus_id", flat=True)),
                "is_active": person.is_active,
            }
            self.fields["password"].required = False
            self.fields["password"].help_text = "Leave it empty to keep it. A new one ends their sessions and tokens."

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exclude(pk=self.person.pk).exists():
            raise forms.ValidationError("Another user has this name.")
        return name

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
        if values["password"]:
            person.set_password(values["password"])
        person.save()
        if values["password"] or "is_active" in self.changed_data:
            revoke_credentials(person, keep_session=editors_session)
        set_access(person, Role(values["role"]), values["corpora"])
        return person
