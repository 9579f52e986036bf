"""Which files git tracks, read from its index. Running git would run whatever the scanned repository configures."""

import os
import re
import struct
from pathlib import Path

_STAT_BYTES = 40
_EXTENDED_FLAG = 0x4000
_NAME_LENGTH = 0xFFF


def tracked_paths(work_tree: Path) -> frozenset[str] | None:
    """Tracked files and the folders above them, relative to `work_tree`; None if the index cannot be read."""
    try:
        folder = _git_folder(work_tree)
        # A split index keeps most of its entries in a shared file of the same format.
        indexes = [index for index in (folder / "index", *folder.glob("sharedindex.*")) if index.is_file()]
        names = [name for index in indexes for name in _names(index.read_bytes(), _hash_bytes(folder))]
    except (OSError, ValueError, IndexError, struct.error):
        return None
    paths: set[str] = set()
    for name in names:
        path = os.fsdecode(name).rstrip("/")
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return frozenset(paths)


def _git_folder(work_tree: Path) -> Path:
    marker = work_tree / ".git"
    # In a linked work tree or a submodule, `.git` is a file that names the folder.
    folder = work_tree / _small_text(marker).removeprefix("gitdir:").strip() if marker.is_file() else marker
    if not folder.is_dir():
        raise ValueError("no git folder")
    return folder


def _hash_bytes(folder: Path) -> int:
    config = _small_text(folder / _small_text(folder / "commondir").strip() / "config")
    return 32 if re.search(r"objectformat\s*=\s*sha256", config, re.IGNORECASE) else 20


def _small_text(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return os.fsdecode(file.read(65536))


def _names(index: bytes, hash_bytes: int) -> list[bytes]:
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not a git index")
    names: list[bytes] = []
    position, name = 12, b""
    for _ in range(count):
        entry = position
        (flags,) = struct.unpack_from(">H", index, entry + _STAT_BYTES + hash_bytes)
        position += _STAT_BYTES + hash_bytes + (4 if flags & _EXTENDED_FLAG else 2)
        shared = b""
        if version == 4:
            dropped, position = _variable_integer(index, position)
            shared = name[: len(name) - dropped]
        end = index.index(b"\0", position)
        name = shared + index[position:end]
        if min(len(name), _NAME_LENGTH) != flags & _NAME_LENGTH:
            raise ValueError("damaged git index")
        names.append(name)
        position = end + 1 if version == 4 else entry + (end - entry + 8) // 8 * 8
    return names


def _variable_integer(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for offset in range(4):
        byte = data[position + offset]
        value = (value << 7) | (byte & 0x7F)
        if not byte & 0x80:
            return value, position + offset + 1
        value += 1
    raise ValueError("damaged git index")
