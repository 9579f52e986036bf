"""Which files are OpenAPI documents. Only their data tells."""

import re

from scanner.languages.settings.language import is_manifest
from scanner.program.language import Language
from scanner.sources.file_types import extension_of

_VERSION = re.compile(rb"""(?:^|[{,])[\s\xef\xbb\xbf]{0,40}["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]""", re.M)


class OpenApi(Language):
    name = "openapi"
    analysed = True
    rules = "python"  # in which its handlers are written

    def may_claim(self, path: str) -> bool:
        is_document = extension_of(path) in ("yaml", "yml", "json")
        return is_document and "lock" not in path.rpartition("/")[2] and not is_manifest(path)

    def is_application(self, path: str, data: bytes) -> bool:
        return False

    def claims(self, path: str, data: bytes) -> bool:
        data = data.replace(b"\0", b"") if self.may_claim(path) else b""
        mentioned = b"openapi" in data or b"swagger" in data
        return mentioned and _VERSION.search(data.lstrip(b"\xff\xfe").replace(b"\r", b"\n")) is not None
