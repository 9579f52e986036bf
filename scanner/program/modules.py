"""The files of a program. One that comes from the cache is decoded only if it is read."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from scanner.model.ir import Module

_decode = msgspec.msgpack.Decoder(Module).decode


class Head(msgspec.Struct, frozen=True, array_like=True):
    """What is asked of every file."""

    language: str
    is_template: bool
    syntax_errors: tuple[int, ...]
    malformed_suppressions: tuple[int, ...]  # their lines


def head_of(module: Module) -> Head:
    is_template = bool(module.units) and module.units[0].kind == "template"
    malformed = tuple(suppression.line for suppression in module.suppressions if not suppression.reason)
    return Head(module.language, is_template, module.syntax_errors, malformed)


class Modules(Mapping[str, Module]):
    def __init__(self, modules: Iterable[Module], encoded: Mapping[str, tuple[Head, msgspec.Raw]] = {}) -> None:
        self._decoded = {module.path: module for module in modules}
        self._encoded = encoded
        heads = {path: head for path, (head, _) in encoded.items()}
        self.heads = dict(sorted((heads | {path: head_of(each) for path, each in self._decoded.items()}).items()))

    def replaced(self, changed: Iterable[Module], removed: Iterable[str] = ()) -> "Modules":
        other = Modules(())
        other._decoded, other._encoded, other.heads = dict(self._decoded), self._encoded, dict(self.heads)
        for module in changed:
            other._decoded[module.path], other.heads[module.path] = module, head_of(module)
        if len(other.heads) > len(self.heads):
            other.heads = dict(sorted(other.heads.items()))
        for path in removed:
            other.heads.pop(path, None)
        return other

    def __getitem__(self, path: str) -> Module:
        if path not in self.heads:
            raise KeyError(path)
        if path not in self._decoded:
            self._decoded[path] = _decode(self._encoded[path][1])
        return self._decoded[path]

    def __contains__(self, path: object) -> bool:
        return path in self.heads

    def __iter__(self) -> Iterator[str]:
        return iter(self.heads)

    def __len__(self) -> int:
        return len(self.heads)
