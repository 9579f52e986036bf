"""The small site of each release that every later one must open whole.

    python -m tests.support.stored_release

writes this release's. Never write again, or delete, that of a release that is out. Beside 0.1.0's site lie
the one that its code made of `triaged_site.fill`, and its JSON and SARIF reports on the same apps.
"""

import gzip
import json
import tempfile
from pathlib import Path

from scanner import __version__
from tests.support.site import ROOT, Site

RELEASES = ROOT / "tests/flawdash/operations/fixtures"


def unpacked(release, home, name="flawdash.sqlite3.gz"):
    site = Site(home)
    site.sqlite_file.write_bytes(gzip.decompress((RELEASES / release / name).read_bytes()))
    return site


def main():
    folder = RELEASES / __version__
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        site = Site(Path(home))
        site.call("tests.support.whole_site:fill")
        site.query("VACUUM")
        (folder / "flawdash.sqlite3.gz").write_bytes(gzip.compress(site.sqlite_file.read_bytes(), mtime=0))
        site.run("manage", "backup", str(folder / "backup.zip"), check=True)
        (folder / "backup.zip").chmod(0o644)
        (folder / "contents.json").write_text(json.dumps(site.call("tests.support.whole_site:read"), indent=1) + "\n")
    print(f"Wrote {folder.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
