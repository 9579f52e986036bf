"""Writes that are worked out before their transaction, which on SQLite holds up every other writer.

`bulk_create` spends ten times as long on preparing rows as the database does on storing them.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model


class Table:
    """One model's rows as the database takes them: lists of values, in the order of `columns`."""

    def __init__(self, model: type[Model]) -> None:
        self._connection = connections[DEFAULT_DB_ALIAS]
        self._fields = [field for field in model._meta.concrete_fields if not field.primary_key]
        self._name = self._connection.ops.quote_name(model._meta.db_table)
        self.columns = [field.attname for field in self._fields]

    def row(self, instance: Model, only: Collection[str] | None = None) -> list[Any]:
        fields = self._fields if only is None else [field for field in self._fields if field.attname in only]
        return [field.get_db_prep_save(getattr(instance, field.attname), self._connection) for field in fields]

    def insert(self, rows: Sequence[Sequence[Any]]) -> None:
        places = ", ".join(["%s"] * len(self.columns))
        self._execute(f"INSERT INTO {self._name} ({', '.join(self._quoted(self.columns))}) VALUES ({places})", rows)

    def update(self, columns: Iterable[str], rows: Sequence[Sequence[Any]]) -> None:
        """Each row ends with its id."""
        assignments = ", ".join(f"{column} = %s" for column in self._quoted(columns))
        self._execute(f"UPDATE {self._name} SET {assignments} WHERE id = %s", rows)

    def _quoted(self, columns: Iterable[str]) -> Iterable[str]:
        return map(self._connection.ops.quote_name, columns)

    def _execute(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._connection.cursor() as cursor:
            cursor.executemany(statement, rows)
