"""A saved run of any scanner."""

from msgspec import Struct

from scanner.model.findings import Severity
from scanner.trials.verdicts import Verdict


class RunResult(Struct, frozen=True, kw_only=True):
    path: str  # empty for a result with no location
    line: int  # 0 if none is given
    cwe: int  # 0 if none is given
    severity: Severity
    rule: str = ""
    message: str = ""
    cwes: tuple[int, ...] = ()  # all that it names; `cwe` is the first
    code: str = ""  # a hash of the quoted code, which may hold a secret
    fingerprints: tuple[str, ...] = ()
    suppressed: bool = False

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.cwe, self.severity)


class SavedRun(Struct, frozen=True):
    name: str
    tool: str = ""
    results: tuple[RunResult, ...] = ()
    failure: str = ""  # if set, its results count but its silence does not mean clean
    unscanned: tuple[str, ...] = ()  # paths at which it failed

    @property
    def usable(self) -> bool:
        return bool(self.results) or not self.failure

    def covers(self, path: str) -> bool:
        """Whether finding nothing in `path` means that it is clean."""
        return not self.failure and path not in self.unscanned
