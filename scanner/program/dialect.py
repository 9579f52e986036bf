"""What differs between languages in how names are found."""

from collections.abc import Sequence

from scanner.model.ir import UnitId
from scanner.program.paths import Paths


class Dialect:
    """The defaults suit a language with `this`, whose imports FlawDash does not follow."""

    rules = ""  # the language whose rules apply
    receivers: tuple[str, ...] = ("this",)  # the names of the object that a method runs on
    receiver_is_parameter = False  # a method's first parameter is its receiver
    members_in_scope = False  # a method can name a member of its class without the receiver
    methods_stand_apart = False  # a method may be in another file than its type, where it binds `Type.method`
    constructors: tuple[str, ...] = ("constructor",)
    whole_export: str | None = None  # the name that stands for the module itself, when the module binds it
    has_members_in_literals = True  # `{"a": 1}.a` reads the entry

    def locate(self, paths: Paths, importer: str, module: str) -> str | None:
        """The file or folder of the project that `module`, as the file `importer` writes it, means."""
        return None

    def aliased(self, paths: Paths, importer: str, module: str) -> tuple[str, UnitId] | None:
        """The file that `module` means by an alias of the project's, and the unit that declares the alias."""
        return None

    def guess(self, paths: Paths, importer: str, module: str) -> str | None:
        """A file that `module` may mean. It is believed only if it binds the name that is imported."""
        return None

    def submodule(self, paths: Paths, namespace: str, name: str) -> str | None:
        """The file or folder that is the member `name` of a file or folder."""
        return None

    def scope_files(self, paths: Paths, path: str) -> Sequence[str]:
        """The files whose top-level names are visible in the file or folder `path`, without an import."""
        return (path,) if path in paths.files else ()

    def library_name(self, module: str, name: str | None) -> str:
        """How rules spell `name` of a module from outside the project, or the module itself."""
        return f"{module}.{name}" if name else module
