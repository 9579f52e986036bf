"""Reads labels: our CSV however it was saved, OWASP Benchmark's expected results, and RealVuln's ground truth."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from scanner.formats.json_input import dig, parse_json, string, text_of, whole_number
from scanner.model.cwe import parse_cwe
from scanner.model.errors import InputError
from scanner.model.findings import SEVERITIES, Severity
from scanner.trials.plan import Label, Labels

MAX_TITLE_ROWS = 20

_DELIMITERS = ",;\t|"
_REQUIRED = ("path", "line", "cwe", "flawed")
_OTHER_NAMES = {
    "file": "path", "filepath": "path", "filename": "path", "linenumber": "line", "lineno": "line", "cweid": "cwe",
    "vulnerable": "flawed", "isvulnerable": "flawed", "isflawed": "flawed",
}  # fmt: skip
# Spreadsheets save TRUE and FALSE in their own language.
_YES = {
    "true", "t", "yes", "y", "1", "1.0", "flawed", "vulnerable",
    "wahr", "vrai", "verdadero", "vero", "waar", "ja", "oui", "sí",
}  # fmt: skip
_NO = {
    "false", "f", "no", "n", "0", "0.0", "safe", "clean",
    "falsch", "faux", "falso", "onwaar", "nein", "nee", "non",
}  # fmt: skip
_OTHER_SEVERITIES = {"moderate": "medium", "med": "medium", "info": "low", "informational": "low"}
_OWASP_TEST = re.compile(r"BenchmarkTest\d+")

_Rows = list[tuple[int, list[str]]]  # line, cells


def read_labels(data: bytes, name: str) -> Labels:
    text = text_of(data, name)
    is_json = re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text)
    found = list(_from_ground_truth(parse_json(text, name), name) if is_json else _from_table(text, name))
    if not found:
        raise InputError(f"{name} holds no label")
    return Labels(tuple(found))


def _from_table(text: str, name: str) -> Iterator[Label]:
    nearest: set[str] = set()
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter, name)
        for index, (line, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
            columns = [_column(cell) for cell in cells]
            if set(_REQUIRED) <= set(columns):
                return _from_rows(rows[index + 1 :], _checked(columns, f"{name}, line {line}"), name)
            if not nearest and _is_owasp(rows[index : index + 2]):
                return (_owasp_label(cells, f"{name}, line {line}") for line, cells in rows[index:])
            if len(named := set(_REQUIRED) & set(columns)) > max(1, len(nearest)):
                nearest = named
    missing = ", ".join(column for column in _REQUIRED if column not in nearest)
    raise InputError(f"{name} needs a header row with the columns path, line, cwe and flawed; it lacks {missing}")


def _rows(text: str, delimiter: str, name: str) -> _Rows:
    """The rows that hold something, each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    rows, line = [], 1
    try:
        for row in reader:
            cells = [cell.strip().strip("\ufeff\u200b") for cell in row]
            if any(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: not valid CSV; is a quote left open? ({error})") from error
    return rows


def _column(title: str) -> str:
    word = re.sub("[^a-z0-9]", "", title.lower())
    return _OTHER_NAMES.get(word, word)


def _checked(columns: list[str], where: str) -> list[str]:
    if twice := next((column for column in (*_REQUIRED, "severity") if columns.count(column) > 1), None):
        raise InputError(f"{where}: two columns mean {twice}; remove one")
    return columns


def _from_rows(rows: _Rows, columns: list[str], name: str) -> Iterator[Label]:
    seen: dict[tuple[object, ...], tuple[int, bool]] = {}
    for line, cells in rows:
        where, row = f"{name}, line {line}", dict(zip(columns, cells, strict=False))
        is_comment = cells[0].startswith("#") and parse_cwe(row.get("cwe")) is None
        if is_comment or [_column(cell) for cell in cells] == columns:  # joined files repeat their header
            continue
        if any(cells[len(columns) :]):
            raise InputError(
                f"{where}: more cells than the header has; put quotes around a cell that holds a separator"
            )
        if any("\n" in row.get(column, "") for column in _REQUIRED) or _swallows_rows(cells):
            raise InputError(f"{where}: a cell runs over the next rows; is a quote left open?")
        first, last = _lines(row.get("line", ""), where)
        label = Label(
            path=_path(row.get("path", ""), where),
            line=first,
            end_line=last,
            cwe=_cwe(row.get("cwe", ""), where),
            flawed=_flawed(row.get("flawed", ""), where),
            severity=_severity(row.get("severity", ""), where),
        )
        earlier, flawed = seen.setdefault((label.path, first, last, label.cwe), (line, label.flawed))
        if flawed != label.flawed:
            raise InputError(f"{where}: it contradicts line {earlier}, which labels the same code and CWE")
        if earlier == line:
            yield label


def _swallows_rows(cells: list[str]) -> bool:
    """A note may have several lines, but not ones that look like labels."""
    return any(
        re.search(r"\n[^\n]*\.\w+([,;\t|])\d*\1(cwe-?)?\d+\1", cell, re.IGNORECASE) for cell in cells if "\n" in cell
    )


def _is_owasp(rows: _Rows) -> bool:
    """A damaged first test must be refused, not skipped as a title."""
    first = rows[0][1]
    named = any(_OWASP_TEST.fullmatch(cells[0]) for _, cells in rows)
    return named and len(first) >= 4 and (bool(_OWASP_TEST.fullmatch(first[0])) or first[2].lower() in _YES | _NO)


def _owasp_label(cells: list[str], where: str) -> Label:
    if len(cells) < 4 or not _OWASP_TEST.fullmatch(cells[0]):
        raise InputError(f"{where}: expected a test's name, its category, true or false, and a CWE")
    return Label(path=f"testcode/{cells[0]}.py", cwe=_cwe(cells[3], where), flawed=_flawed(cells[2], where))


def _from_ground_truth(document: Any, name: str) -> Iterator[Label]:
    entries = dig(document, "findings")
    if not isinstance(entries, list):
        raise InputError(f'{name} is JSON, but not a ground truth: it has no list of "findings"')
    for number, entry in enumerate(entries, start=1):
        where = f"{name}, finding {number}"
        if dig(entry, "is_vulnerable") is None:
            raise InputError(f'{where}: it has no "is_vulnerable", so this is not a file of labels')
        first, last = (_line(dig(entry, "location", key), where) for key in ("start_line", "end_line"))
        severity = string(dig(entry, "severity")).strip().lower()
        yield Label(
            path=_path(string(dig(entry, "file")), where),
            line=first,
            end_line=last,
            cwe=_cwe(dig(entry, "primary_cwe"), where),
            flawed=_flawed(str(entry["is_vulnerable"]), where),
            severity=next((known for known in SEVERITIES if known == severity), None),
        )


def _path(written: str, where: str) -> str:
    parts = [part for part in normalize("NFC", written.strip()).replace("\\", "/").split("/") if part != "."]
    if not any(parts):
        raise InputError(f"{where}: the path is empty")
    return "/".join(parts)


def _lines(written: str, where: str) -> tuple[int | None, int | None]:
    if span := re.fullmatch(r"(\d+) ?[-–] ?(\d+)", written):
        first, last = _line(span[1], where), _line(span[2], where)
        if first and last and first <= last:
            return first, last
    # A line is a whole number, so three digits after a mark can only be thousands.
    if re.fullmatch(r"\d{1,3}([,.' \u00a0\u202f’])\d{3}", written) and not written.endswith(".000"):
        written = re.sub(r"\D", "", written)
    elif re.fullmatch(r"\d{1,3}\.000", written):
        raise InputError(f"{where}: the line {written!r} could be a decimal or thousands; write it with digits only")
    return _line(written, where), None


def _line(written: Any, where: str) -> int | None:
    if written is None or written == "":
        return None
    if not (number := whole_number(written)):
        raise InputError(
            f"{where}: the line {_quoted(written)} is not a number from 1 up; leave it empty for a whole file"
        )
    return number


def _cwe(written: Any, where: str) -> int:
    if isinstance(written, str):
        written = str(whole_number(written) or normalize("NFKC", written).strip())
        if len(re.findall(r"(?i)cwe\W?\d", written)) > 1 or re.match(r"(?i)(cwe\W?)?\d+\W+\d", written):
            raise InputError(f"{where}: {_quoted(written)} is not one CWE; give each its own row")
        if named := re.fullmatch(r"(?i)\D+\((cwe\W?\d+)\)", written):  # SQL injection (CWE-89)
            written = named[1]
    if (cwe := parse_cwe(written)) is None:
        raise InputError(f"{where}: {_quoted(written)} is not a CWE, such as 89 or CWE-89")
    return cwe


def _flawed(written: str, where: str) -> bool:
    word = written.strip().lower()
    if word not in _YES | _NO:
        raise InputError(f"{where}: flawed is {_quoted(written)}; write true or false")
    return word in _YES


def _severity(written: str, where: str) -> Severity | None:
    word = _OTHER_SEVERITIES.get(written.lower(), written.lower())
    severity = next((known for known in SEVERITIES if known == word), None)
    if severity is None and word not in ("", "-", "n/a", "na", "none", "null"):
        raise InputError(f"{where}: the severity {_quoted(written)} is not one of {', '.join(SEVERITIES)}")
    return severity


def _quoted(written: Any) -> str:
    return repr(str(written)[:60])
