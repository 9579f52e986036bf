"""Go, and its packages: a folder, imported under the name of its module."""

import re
from collections.abc import Sequence

from scanner.program.language import Language
from scanner.program.paths import Paths, folder_of, folders_above, joined

_STANDARD_FOLDERS = frozenset({
    "archive", "compress", "container", "crypto", "database", "debug", "encoding", "go", "hash", "html", "image", "io",
    "log", "math", "mime", "net", "os", "path", "regexp", "runtime", "sync", "testing", "text", "time", "unicode",
})  # fmt: skip


class Go(Language):
    name = rules = "go"
    extensions = "go"
    test_paths = r"_(?:tests?|spec)\.go$"
    generated_endings = (".pb.go", ".pb.gw.go")
    methods_stand_apart = True
    constructors = ()

    def locate(self, paths: Paths, importer: str, module: str) -> str | None:
        """go.mod is not read, so this takes the longest end of the import path that is a folder above the importer."""
        segments = module.split("/")
        if segments[0] in _STANDARD_FOLDERS:
            return None
        for skipped in range(1, len(segments)):
            for root in folders_above(importer):
                folder = joined(root, "/".join(segments[skipped:]))
                if folder != folder_of(importer) and self.scope_files(paths, folder):
                    return folder
        return None

    def scope_files(self, paths: Paths, path: str) -> Sequence[str]:
        folder = folder_of(path) if path in paths.files else path
        return [file for file in paths.files_in(folder) if file.endswith(".go")]

    def library_name(self, module: str, name: str | None) -> str:
        """`gin` for `github.com/gin-gonic/gin`."""
        package = re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
        return f"{package}.{name}" if name else package
