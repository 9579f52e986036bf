"""`flawdash manage`: Django's management commands."""

from flawdash.cli.exit_codes import OK
from flawdash.site.startup import set_up_django


def run(words: list[str]) -> int:
    set_up_django()
    from django.core.management import execute_from_command_line

    execute_from_command_line(["flawdash manage", *words])
    return OK
