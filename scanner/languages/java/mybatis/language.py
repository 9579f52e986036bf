"""Which files are mappers. Only their data tells."""

import re

from scanner.program.language import Language
from scanner.sources.file_types import extension_of

_MAPPER = re.compile(rb"<mapper\s+namespace\s*=")


class MyBatis(Language):
    name = "mybatis"
    analysed = declares_types = True
    rules = "java"

    def may_claim(self, path: str) -> bool:
        return extension_of(path) == "xml"

    def is_application(self, path: str, data: bytes) -> bool:
        return False

    def claims(self, path: str, data: bytes) -> bool:
        return self.may_claim(path) and _MAPPER.search(data) is not None
