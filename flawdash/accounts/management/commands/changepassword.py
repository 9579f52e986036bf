from getpass import getuser
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User
from django.core.management.base import CommandError

from flawdash.accounts.access import uses_provider
from flawdash.accounts.users import revoke_credentials


class Command(changepassword.Command):
    help = "Reset a user's password. It ends their sessions, revokes their tokens and lifts a lock-out."

    def handle(self, *args: Any, **options: Any) -> str:
        named = User.objects.filter(username=options["username"] or getuser()).first()
        if named and uses_provider(named):
            raise CommandError(f"{named} uses single sign-on. `flawdash manage recover` makes a local admin")
        outcome = super().handle(*args, **options)
        revoke_credentials(User.objects.get(username=options["username"] or getuser()))
        return f"{outcome}. Their API tokens are revoked."
