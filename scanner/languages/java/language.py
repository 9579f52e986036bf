"""Java, and its packages, which are folders."""

from collections.abc import Sequence

from scanner.program.language import Language
from scanner.program.paths import Paths, folder_of, nearest


class Java(Language):
    name = rules = "java"
    extensions = "java"
    built_extensions = "class"
    test_paths = r"[a-z0-9](?:Tests?|IT)\.java$"
    members_in_scope = True

    def locate(self, paths: Paths, importer: str, module: str) -> str | None:
        folders = paths.ending_with(module.replace(".", "/"))
        # Tests repeat the packages of the code that they test.
        return nearest(importer, [folder for folder in folders if "/test/" not in f"/{folder}"] or folders)

    def scope_files(self, paths: Paths, path: str) -> Sequence[str]:
        folder = folder_of(path) if path in paths.files else path
        return [file for file in paths.files_in(folder) if file.endswith(".java")]
