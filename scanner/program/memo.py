"""Where results are kept by content."""

from typing import Protocol, TypeVar, cast

T = TypeVar("T")


class Memo(Protocol):
    def get(self, key: str, type: type[T]) -> T | None: ...

    def put(self, key: str, value: object) -> None: ...


class DictMemo:
    """A memo that lasts as long as the process."""

    def __init__(self) -> None:
        self._values: dict[str, object] = {}

    def get(self, key: str, type: type[T]) -> T | None:
        return cast("T | None", self._values.get(key))

    def put(self, key: str, value: object) -> None:
        self._values[key] = value
