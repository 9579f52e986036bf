"""One thread for a judge's database work. Otherwise each request in flight would hold a connection of its own."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import connections

from flawdash.site.outages import drop_broken_connection

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class DatabaseThread:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="judge-database")

    def call(
        self, function: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        future = self._executor.submit(function, *args, **kwargs)
        if future.exception():
            self._executor.submit(drop_broken_connection)
        return future.result()

    def close(self) -> None:
        self._executor.submit(connections.close_all)
        self._executor.shutdown()
