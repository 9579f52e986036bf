"""PHP: its classes, autoloaded from files named after them, and its included files."""

import posixpath
from collections.abc import Sequence

from scanner.program.language import Language
from scanner.program.paths import Paths, folder_of, folders_above, joined, nearest

_FRAMEWORKS = ("Illuminate\\", "Symfony\\", "Doctrine\\", "Psr\\", "Slim\\", "Laravel\\")


class Php(Language):
    name = rules = "php"
    extensions = "php phtml php3 php4 php5 php7"
    interpreters = "php"
    test_paths = r"[a-z0-9](?:Tests?|IT)\.php$"
    receivers = ("$this",)
    constructors = ("__construct",)

    def locate(self, paths: Paths, importer: str, module: str) -> str | None:
        if "." in module:
            included = (posixpath.normpath(joined(folder, module)) for folder in folders_above(importer))
            return next((path for path in included if path in paths.files and path != importer), None)
        if module.startswith(_FRAMEWORKS):
            return None
        # A namespace's first segments stand for a folder that composer.json names.
        segments = module.split("\\")
        for skipped in range(min(len(segments), 3)):
            found = [path for path in paths.ending_with("/".join(segments[skipped:]) + ".php") if path != importer]
            if found:
                return nearest(importer, found)
        return None

    def scope_files(self, paths: Paths, path: str) -> Sequence[str]:
        """A file, and the classes of its namespace, whose files have capitalised names."""
        beside = (file for file in paths.files_in(folder_of(path)) if file.endswith(".php") and file != path)
        return [path, *(file for file in beside if posixpath.basename(file)[0].isupper())]

    def library_name(self, module: str, name: str | None) -> str:
        return module.replace("\\", ".")
