"""Bringing the database up to this release."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import Error as DatabaseFault
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from flawdash.site import outages
from scanner.model.errors import InputError


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    with storage_faults_explained():
        if not is_migrated():
            call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def storage_faults_explained() -> Iterator[None]:
    """For commands: a database or a file that cannot be used is the operator's to fix, and needs no traceback."""
    try:
        yield
    except (DatabaseFault, OSError) as error:
        if outages.is_full_disk(error):
            raise InputError(outages.FULL_DISK) from error
        if isinstance(error, OSError):
            raise InputError(f"cannot use {error.filename}: {error.strerror}") from error
        raise InputError(f"cannot use the database {connection.settings_dict['NAME']}: {error}") from error
