"""Prompts and replies in the database, each text once: as a run's record, and as its corpus's verdict cache."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from flawdash.judges.models import CachedVerdict, JudgeRun, RecordedExchange, Text
from flawdash.site.storable import storable
from scanner.context.presentation import Presentation
from scanner.judges.cache import Exchange
from scanner.model.hashing import digest
from scanner.model.results import Usage
from scanner.secrets import mask_text

_BATCH = 200


class StoredVerdicts:
    """A corpus's `VerdictCache`, used from the thread that calls it."""

    def __init__(self, corpus_id: int) -> None:
        self._corpus_id = corpus_id

    def get(self, key: str) -> Exchange | None:
        row = CachedVerdict.objects.filter(corpus_id=self._corpus_id, key=key).first()
        if row is None:
            return None
        texts = _stored_texts(self._corpus_id, [row.prompt_hash, row.reply_hash])
        if row.prompt_hash not in texts or row.reply_hash not in texts:
            return None
        return Exchange(
            judge=row.judge,
            settings=row.settings,
            prompt=texts[row.prompt_hash],
            reply=texts[row.reply_hash],
            model=row.model,
            usage=Usage(1, row.tokens_in, row.tokens_out, row.seconds),
        )

    def put(self, key: str, exchange: Exchange) -> None:
        store_texts(self._corpus_id, [exchange])
        store_verdicts(self._corpus_id, {key: exchange})


def store_verdicts(corpus_id: int, verdicts: Mapping[str, Exchange]) -> None:
    # Sorted, here and below, so that two workers never wait for each other's rows.
    rows = [CachedVerdict(corpus_id=corpus_id, key=key, **_fields(verdicts[key])) for key in sorted(verdicts)]
    CachedVerdict.objects.bulk_create(
        rows,
        _BATCH,
        update_conflicts=True,
        unique_fields=["corpus", "key"],
        update_fields=["model", "settings", "reply_hash", "tokens_in", "tokens_out", "seconds"],
    )


def store_texts(corpus_id: int, exchanges: Iterable[Exchange]) -> None:
    texts = {digest(text): text for exchange in exchanges for text in (exchange.prompt, exchange.reply)}
    rows = [
        Text(corpus_id=corpus_id, digest=key, compressed=zlib.compress(texts[key].encode(), 3)) for key in sorted(texts)
    ]
    Text.objects.bulk_create(rows, _BATCH, ignore_conflicts=True)


def read_texts(corpus_id: int, digests: Sequence[str]) -> dict[str, str]:
    """To be shown. They are masked again, since the release that stored them may have masked less."""
    return {key: mask_text(text) for key, text in _stored_texts(corpus_id, digests).items()}


def _stored_texts(corpus_id: int, digests: Sequence[str]) -> dict[str, str]:
    rows = Text.objects.filter(corpus_id=corpus_id, digest__in=digests).values_list("digest", "compressed")
    return {key: zlib.decompress(compressed).decode() for key, compressed in rows}


def record_of(
    run: JudgeRun, presentation: Presentation, ballot: int, exchange: Exchange, cached: bool
) -> RecordedExchange:
    return RecordedExchange(
        run=run,
        presentation=presentation.digest,
        evidence=digest(presentation.preamble, sorted(section.render() for section in presentation.sections)),
        path=storable(presentation.path),
        ballot=ballot,
        outcome=exchange.outcome,
        detail=storable(exchange.detail),
        cached=cached,
        **_fields(exchange),
    )


def exchanges_about(run: JudgeRun, presentation_digest: str) -> QuerySet[RecordedExchange]:
    """Every exchange of the run on that presentation's evidence: each ballot, each repeat, each unreadable reply."""
    evidence = run.exchanges.filter(presentation=presentation_digest).values("evidence")[:1]
    rows = run.exchanges.filter(evidence__in=evidence)
    # A resumed run reads its own verdicts back from the cache, and those are no further replies.
    same = {name: OuterRef(name) for name in ("evidence", "ballot", "prompt_hash", "reply_hash")}
    recorded_before = Exists(run.exchanges.filter(pk__lt=OuterRef("pk"), **same))
    return rows.exclude(Q(cached=True) & Q(recorded_before)).order_by("pk")


@transaction.atomic
def prune(run: JudgeRun) -> None:
    """Drop a run's record, and the texts that neither another run nor the cache needs."""
    run.exchanges.all().delete()
    unused = Text.objects.filter(corpus_id=run.corpus_id)
    for users in (
        RecordedExchange.objects.filter(run__corpus_id=run.corpus_id),
        CachedVerdict.objects.filter(corpus_id=run.corpus_id),
    ):
        unused = unused.exclude(digest__in=users.values("prompt_hash")).exclude(digest__in=users.values("reply_hash"))
    unused.delete()


def _fields(exchange: Exchange) -> dict[str, Any]:
    return {
        "judge": exchange.judge,
        "model": exchange.model,
        "settings": exchange.settings,
        "prompt_hash": digest(exchange.prompt),
        "reply_hash": digest(exchange.reply),
        "tokens_in": exchange.usage.tokens_in,
        "tokens_out": exchange.usage.tokens_out,
        "seconds": exchange.usage.seconds,
    }
