"""The aliases that a program's manifests declare, by the import that they apply to."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from posixpath import normpath
from typing import NamedTuple

from scanner.model import ir

PACKAGE = "<package>"  # as the name imported: the alias holds in the whole tree, not only below the manifest
PUBLISHED = "<published>"  # the key of a manifest's unit that lists the entry files of a package for others to import


class Alias(NamedTuple):
    pattern: str
    target: str  # from the root of the tree
    folder: str  # of its manifest, with a slash at its end unless it is the root
    declared_in: ir.UnitId


class Aliases:
    def __init__(
        self, files: Iterable[str], is_manifest: Callable[[str], bool], module_at: Callable[[str], ir.Module]
    ) -> None:
        self._files = files
        self._is_manifest = is_manifest
        self._module_at = module_at

    def meanings(self, importer: str, module: str) -> Iterator[tuple[str, ir.UnitId]]:
        """The paths, less their endings, that `module` may stand for, the likeliest first."""
        local, packages = self.declared
        package = "/".join(module.split("/")[: 1 + module.startswith("@")])
        for alias in (*(each for each in local if importer.startswith(each.folder)), *packages.get(package, ())):
            start, star, end = alias.pattern.partition("*")
            if module == alias.pattern or (star and module.startswith(start) and module.endswith(end)):
                yield normpath(alias.target.replace("*", module[len(start) :].removesuffix(end))), alias.declared_in

    @cached_property
    def declared(self) -> tuple[list[Alias], dict[str, list[Alias]]]:
        """Those that hold below their manifest, and those of packages by name. The nearest and longest come first."""
        local: list[Alias] = []
        packages: dict[str, list[Alias]] = {}
        for path in sorted(filter(self._is_manifest, self._files)):
            folder = path[: path.rfind("/") + 1]
            for unit in sorted(self._module_at(path).units, key=lambda unit: unit.key):
                for written in (node for node in unit.body if isinstance(node, ir.Import)):
                    alias = Alias(written.alias or "", folder + written.module, folder, ir.UnitId(path, unit.key))
                    package = "/".join(alias.pattern.split("/")[: 1 + alias.pattern.startswith("@")])
                    (packages.setdefault(package, []) if written.name == PACKAGE else local).append(alias)
        for listed in (local, *packages.values()):
            listed.sort(
                key=lambda alias: (-len(alias.folder), "*" in alias.pattern, -len(alias.pattern), -len(alias.target))
            )
        return local, packages
