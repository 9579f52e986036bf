import secrets
from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from flawdash.accounts.models import Role, SignInPolicy
from flawdash.accounts.users import forget_identity, forget_second_factor, revoke_credentials, set_role


class Command(BaseCommand):
    help = "The way back in: make NAME a local admin with a new password and no second factor, and turn passwords on."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="added if there is no such user")

    @transaction.atomic
    def handle(self, *args: Any, name: str, **options: Any) -> str:
        try:
            User._meta.get_field("username").clean(name, None)
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None
        user = User.objects.filter(username__iexact=name).first() or User(username=name)
        password, user.is_active, user.email = secrets.token_urlsafe(15), True, ""
        user.set_password(password)
        user.save()
        set_role(user, Role.ADMIN)
        forget_identity(user)
        forget_second_factor(user)
        revoke_credentials(user)
        SignInPolicy.objects.update(passwords=True)
        return f"User: {user.username}\nPassword: {password}\nLocal passwords are on."
