"""The demo's corpora. Asking for them again changes nothing."""

from itertools import count
from pathlib import Path

from django.db import transaction

from flawdash.corpora.models import Corpus, LabelFile, Snapshot
from flawdash.corpora.snapshots import store_snapshot
from flawdash.site.storable import storable
from scanner.scan.inputs import snapshot_of
from scanner.sources.snapshot import Snapshot as Tree
from scanner.sources.snapshot import SourceFile

APPS_FOLDER = Path(__file__).parent / "apps"
APPS = {"clinic": "FastAPI", "helpdesk": "Flask", "storefront": "Django"}
_NAME_LENGTH = 90


def bundled_apps() -> list[Snapshot]:
    return [bundled_app(name) for name in APPS]


@transaction.atomic
def bundled_app(name: str) -> Snapshot:
    about = f"A small {APPS[name]} application that ships with FlawDash. It is flawed on purpose, and model-labelled."
    corpus = _corpus(f"demo-{name}", description=about, source=Corpus.Source.UPLOAD)
    labels = APPS_FOLDER / f"{name}-labels.csv"
    LabelFile.objects.update_or_create(corpus=corpus, defaults={"name": labels.name, "data": labels.read_bytes()})
    # Not `read_tree`: an installer leaves compiled files here, and the package may lie in a folder that git ignores.
    root = APPS_FOLDER / name
    paths = (path for pattern in ("*.py", "*.html") for path in root.rglob(pattern))
    return store_snapshot(
        corpus, snapshot_of(SourceFile(p.relative_to(root).as_posix(), p.read_bytes()) for p in paths)
    )


def own_code(path: Path, tree: Tree) -> Snapshot:
    source = Corpus.Source.FOLDER if path.is_dir() else Corpus.Source.UPLOAD
    with transaction.atomic():
        corpus = _corpus(storable(path.name)[:_NAME_LENGTH] or "code", source=source, location=storable(str(path)))
        return store_snapshot(corpus, tree)


def _corpus(name: str, **identity: str) -> Corpus:
    """The corpus that an earlier run made, or a new one. Another corpus of the same name is left alone."""
    if known := Corpus.objects.filter(**identity).first():
        return known
    taken = set(Corpus.objects.values_list("name", flat=True))
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return Corpus.objects.create(name=next(free for free in names if free not in taken), **identity)
