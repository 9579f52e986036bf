"""An uploaded archive, told by its content and not by its name."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from flawdash.corpora.intake.members import tree_of, within_limits
from flawdash.corpora.intake.tar import Tar
from flawdash.corpora.intake.zip import Zip
from scanner.formats.submission import SELECTED_FILES
from scanner.model.errors import InputError
from scanner.sources.snapshot import Snapshot

# The standard library reports damage in all these ways.
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, ValueError, IndexError, OverflowError, NotImplementedError, RecursionError),
)
_OTHER_FORMATS = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_ACCEPTED = "a zip, or a tar that is plain or packed with gzip, bzip2 or xz"


def read_archive(file: IO[bytes], unwrap: bool = True) -> Snapshot:
    with _opened(file) as archive:
        return tree_of(archive, unwrap, selected=isinstance(archive, Zip) and archive.comment == SELECTED_FILES)


def check_archive(file: IO[bytes]) -> None:
    """Refuse what can be told without unpacking: from a zip's directory, or from a tar's first entry."""
    with _opened(file) as archive:
        for _ in islice(within_limits(archive), None if isinstance(archive, Zip) else 1):
            pass


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Zip | Tar]:
    file.seek(0)
    magic = file.read(4)
    if not magic:
        raise InputError("the upload is empty")
    if magic in _OTHER_FORMATS:
        raise InputError(f"this is a {_OTHER_FORMATS[magic]} archive; upload {_ACCEPTED}")
    try:
        yield Zip(file) if magic in (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08") else Tar(file)
    except _DAMAGE as error:
        raise InputError(f"the upload is damaged, or is not {_ACCEPTED} ({str(error)[:200]})") from error
