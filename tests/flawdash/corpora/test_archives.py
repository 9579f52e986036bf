import gzip
import io
import lzma
import os
import struct
import tarfile
import tracemalloc
import unicodedata
import zipfile
import zlib
from functools import partial
from random import Random

import pytest

from flawdash.cli.server import _zipped
from flawdash.corpora.intake.archives import read_archive
from flawdash.corpora.intake.members import OUTSIDE
from flawdash.site import limits
from scanner.model.errors import InputError
from scanner.scan.inputs import read_tree, snapshot_of
from scanner.sources.snapshot import SourceFile
from tests.support.archives import tar_of, zip_of

CODE = b"print(1)\n"
PROJECT = {"app.py": CODE, "shop/views.py": b"x = 2\n", "shop/caf\u00e9 #1.py": b"y = 3\n"}
PACKERS = {
    "zip": zip_of,
    "stored zip": partial(zip_of, compression=zipfile.ZIP_STORED),
    "tar": partial(tar_of, compression=""),
    "tar.gz": tar_of,
    "gnu tar.bz2": partial(tar_of, compression="bz2", format=tarfile.GNU_FORMAT),
    "tar.xz": partial(tar_of, compression="xz"),
}
FORK = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X"
ROUNDS = int(os.environ.get("FLAWDASH_TEST_FUZZ_ROUNDS", "150"))
every_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


def files_in(archive, **options):
    return {file.path: file.data for file in read_archive(archive, **options).files}


def skips_in(archive):
    return {skip.path: skip.reason for skip in read_archive(archive).skipped}


def zip_with_raw_names(files, extra=b""):
    """Names as bytes, with no flag that says UTF-8."""
    stand_ins = {name: chr(ord("A") + index) * len(name) for index, name in enumerate(files)}
    entries = {zipfile.ZipInfo(stand_ins[name]): data for name, data in files.items()}
    for entry in entries:
        entry.extra = extra
    packed = zip_of(entries).read()
    for name, stand_in in stand_ins.items():
        packed = packed.replace(stand_in.encode(), name)
    return io.BytesIO(packed)


@every_packer
@pytest.mark.parametrize("wrapper", ["", "shop-main/", "./shop-main/"])
def test_every_format_gives_the_same_files(pack, wrapper):
    assert files_in(pack({wrapper + name: data for name, data in PROJECT.items()})) == PROJECT


@every_packer
def test_an_archive_gives_what_its_folder_gives(pack, tmp_path):
    files = PROJECT | {
        "node_modules/left/pad.js": b"module.exports = 1\n",
        "env/pyvenv.cfg": b"",
        "env/lib/x.py": CODE,
        "static/app.min.js": b"a()",
        "logo.png": b"\x89PNG\0\0\0",
        "notes.txt": b"hello",
        "bin/run": b"#!/usr/bin/env python3\nprint(1)\n",
        "huge.py": b"x = 1\n" * 400_000,
        ".git/hooks/pre-commit.py": CODE,
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    archive, folder = read_archive(pack(files)), read_tree(tmp_path)
    assert archive.files == folder.files
    assert [(s.path, s.reason) for s in archive.skipped] == [(s.path, s.reason) for s in folder.skipped]


def test_finders_zip():
    decomposed = unicodedata.normalize("NFD", "Projet/caf\u00e9.py").encode()
    files = {b"Projet/": b"", decomposed: CODE, b"Projet/.DS_Store": b"\0\0", b"__MACOSX/Projet/._app.py": FORK}
    tree = read_archive(zip_with_raw_names(files))
    assert ([file.path for file in tree.files], tree.skipped) == (["caf\u00e9.py"], ())


def test_the_tar_of_macos():
    tree = read_archive(tar_of({"._shop": FORK, "shop/._app.py": FORK, "shop/app.py": CODE}))
    assert ([file.path for file in tree.files], tree.skipped) == (["app.py"], ())


def test_explorers_zip_and_powershells_backslashes():
    files = {"shop\\m\u00fcller.py".encode("cp850"): CODE, b"shop\\sub\\": b"", b"shop\\sub\\b.py": CODE}
    assert list(files_in(zip_with_raw_names(files))) == ["m\u00fcller.py", "sub/b.py"]


def test_a_zip_that_adds_the_true_name():
    written, true = "\u0444\u0430\u0439\u043b.py".encode("cp866"), "\u0444\u0430\u0439\u043b.py"
    field = struct.pack("<BL", 1, zlib.crc32(written)) + true.encode()
    assert list(files_in(zip_with_raw_names({written: CODE}, struct.pack("<HH", 0x7075, len(field)) + field))) == [true]


def test_a_lone_folder_stays_when_the_archive_names_its_root_or_the_caller_asks():
    assert list(files_in(tar_of({".": {"type": tarfile.DIRTYPE}, "./src/a.py": CODE}))) == ["src/a.py"]
    assert list(files_in(zip_of({"src/a.py": CODE}), unwrap=False)) == ["src/a.py"]


@every_packer
@pytest.mark.parametrize("name", ["../up.py", "a/../../up.py", "/root.py", "C:/drive.py", "..\\up.py"])
def test_a_name_that_points_outside_is_skipped_by_name(pack, name):
    archive = pack({"app.py": CODE, name: CODE})
    assert files_in(archive) == {"app.py": CODE}
    assert skips_in(archive) == {name.replace("\\", "/"): OUTSIDE}


def test_links_and_pipes_are_never_followed(tmp_path):
    (tmp_path / "private.py").write_text("private = 1\n")
    target = str(tmp_path / "private.py")
    members = {
        "app.py": CODE,
        "soft.py": {"type": tarfile.SYMTYPE, "linkname": target},
        "hard.py": {"type": tarfile.LNKTYPE, "linkname": target},
        "pipe.py": {"type": tarfile.FIFOTYPE},
    }
    assert files_in(tar_of(members)) == {"app.py": CODE}
    assert skips_in(tar_of(members)) == {
        "soft.py": "symbolic link",
        "hard.py": "hard link",
        "pipe.py": "not a regular file",
    }
    link = zipfile.ZipInfo("soft.py")
    link.external_attr = 0o120777 << 16
    assert skips_in(zip_of({"app.py": CODE, link: target})) == {"soft.py": "symbolic link"}


@every_packer
@pytest.mark.parametrize(
    ("limit", "value", "refusal"),
    [
        ("ARCHIVE_ENTRIES", 20, "more than 20 files"),
        ("UNPACKED_BYTES", 2**20, "unpacked"),
        ("SNAPSHOT_BYTES", 2**20, "source is larger"),
    ],
)
def test_past_a_limit_comes_a_refusal_that_names_it(pack, limit, value, refusal, monkeypatch):
    archive = pack({f"{number}.py": b"x = 1\n" * 8500 for number in range(21)})
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=refusal):
        read_archive(archive)


def test_folders_that_are_only_implied_count_too(monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_ENTRIES", 20)
    with pytest.raises(InputError, match="more than 20 files and folders"):
        read_archive(zip_of({f"{number}/a/b/c/d/e/f/app.py": CODE for number in range(3)}))


@pytest.mark.parametrize("name", ["x" * 700 + ".py", "abcdefghijklmnopqrs/" * 40 + "x.py", "a/" * 70 + "x.py"])
def test_a_path_past_the_limit_is_skipped_by_name(name):
    [(path, reason)] = skips_in(tar_of({"app.py": CODE, name: CODE})).items()
    assert name.startswith(path[:-1]) and reason.startswith("path longer than")


def test_vendored_code_does_not_count_as_source(monkeypatch):
    monkeypatch.setattr(limits, "SNAPSHOT_BYTES", 100)
    assert list(files_in(zip_of({"app.py": CODE, "node_modules/big/index.js": "a();\n" * 1000}))) == ["app.py"]


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_a_huge_member_is_skipped_without_being_held(pack):
    archive = pack({"app.py": CODE, "huge.py": b"#" * 40 * 2**20})
    assert peak_memory(lambda: read_archive(archive)) < 12 * 2**20
    assert skips_in(archive)["huge.py"].startswith("too large")


def test_a_header_that_claims_gigabytes_is_refused_unread():
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 3 * 2**30
    with pytest.raises(InputError, match="header that is too large"):
        read_archive(io.BytesIO(gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + bytes(2**20))))


def test_xz_may_not_ask_for_unbounded_memory(monkeypatch):
    monkeypatch.setattr(limits, "XZ_MEMORY_BYTES", 2**20)
    with pytest.raises(InputError, match="Memory usage limit"):
        read_archive(io.BytesIO(lzma.compress(tar_of(PROJECT, "").read())))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"print('a lone file')\n" * 40, "is not a zip"),
        (b"7z\xbc\xaf\x27\x1c", "7z archive"),
        (zip_of(PROJECT, zipfile.ZIP_BZIP2).read(), "unusual compression"),
        (zip_of(PROJECT).read().replace(b"\x14\x03\x14\x00\x00\x00", b"\x14\x03\x14\x00\x01\x00"), "password"),
        (tar_of(PROJECT, "", tarfile.GNU_FORMAT).read()[:2048], "ends too soon"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_archive(io.BytesIO(data))


@every_packer
def test_a_cut_off_archive_never_passes_for_a_smaller_one(pack):
    whole = pack(PROJECT).read()
    for length in range(0, len(whole), len(whole) // 40):
        try:
            assert files_in(io.BytesIO(whole[:length])) == PROJECT
        except InputError:
            continue


@every_packer
def test_any_damage_gives_a_refusal_or_a_tree_with_safe_paths(pack):
    random, whole, refused = Random(7), pack(PROJECT).read(), 0
    for _ in range(ROUNDS):
        damaged = bytearray(whole)
        for _ in range(random.randint(1, 4)):
            at = random.randrange(min(len(whole), 4096))
            damaged[at : at + random.choice([0, 1, 1, 4])] = random.choice([b"", b"\xff" * 4, random.randbytes(1)])
        try:
            paths = files_in(io.BytesIO(damaged))
        except InputError:
            refused += 1
        else:
            assert all({"", ".", ".."}.isdisjoint(path.split("/")) for path in paths)
    assert refused


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_any_names_give_safe_paths_and_no_file_goes_missing(pack):
    random = Random(11)
    parts = ["a", "b c", "..", ".", "", "\u00e9", "\u65e5\u672c", "C:", "~", "x" * 250, "\n", "\u202e", "%2e%2e"]
    for _ in range(ROUNDS):
        names = [
            random.choice("/\\").join([*random.choices(parts, k=random.randint(0, 4)), f"file{number}.py"])
            for number in range(random.randint(1, 5))
        ]
        tree = read_archive(pack(dict.fromkeys(names, CODE)))
        assert all({"", ".", ".."}.isdisjoint(file.path.split("/")) for file in tree.files)
        unnamed = any(path.endswith("\u2026") for path in (skip.path for skip in tree.skipped))  # cut, so may be alike
        assert len(tree.files) + len(tree.skipped) == len(names) or unnamed


def test_what_the_command_line_included_stays_in_the_snapshot_that_it_sends():
    files = [SourceFile(path, b"f()") for path in ("app.min.js", "node_modules/a/index.js")]
    sent = snapshot_of(files, includes=["*.js"])
    assert list(read_archive(io.BytesIO(_zipped(sent.files)), unwrap=False).files) == files
