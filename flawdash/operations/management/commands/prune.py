from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from flawdash.operations.schema import storage_faults_explained
from flawdash.scans.pruning import prune_scans
from flawdash.trials.pruning import prune_verdicts
from scanner.model.errors import InputError

_MOST_DAYS = 36_500


class Command(BaseCommand):
    help = "Drop the verdicts, prompts and replies of old scans and trials. Their findings and tallies stay."
    requires_system_checks = ()  # they import every page, which is slow

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--days", type=int, required=True, help="prune what finished at least this long ago")

    def handle(self, *args: Any, days: int, **options: Any) -> None:
        if not 0 <= days <= _MOST_DAYS:
            raise InputError(f"--days must be from 0 to {_MOST_DAYS}, not {days}")
        with storage_faults_explained():
            for kind, prune in (("trials", prune_verdicts), ("scans", prune_scans)):
                runs, verdicts = prune(days)
                self.stdout.write(f"Pruned {kind}: {runs:,}, with {verdicts:,} verdicts.")
