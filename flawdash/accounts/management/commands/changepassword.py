from getpass import getuser
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User

from flawdash.accounts.users import revoke_credentials


class Command(changepassword.Command):
    help = "Reset a user's password. It ends their sessions, revokes their tokens and lifts a lock-out."

    def handle(self, *args: Any, **options: Any) -> str:
        outcome = super().handle(*args, **options)
        revoke_credentials(User.objects.get(username=options["username"] or getuser()))
        return f"{outcome}. Their API tokens are revoked."
