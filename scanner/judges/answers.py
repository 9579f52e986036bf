"""From a stored or fresh exchange to an answer about one presentation."""

from msgspec.structs import replace

from scanner.context.presentation import Presentation
from scanner.judges.cache import Exchange, VerdictCache, verdict_key
from scanner.judges.prompt import prompt_text
from scanner.judges.quotes import as_message, locate
from scanner.judges.reply import UnreadableReply, read_analysis, read_reply
from scanner.judges.spec import JudgeSpec
from scanner.model.hashing import digest
from scanner.model.results import Answer, Usage


def answer_from(exchange: Exchange, presentation: Presentation) -> Answer:
    answer = Answer(
        exchange.outcome,
        detail=exchange.detail,
        usage=exchange.usage,
        prompt_hash=digest(exchange.prompt),
        reply=exchange.reply,
        model=exchange.model,
    )
    if exchange.outcome != "judged":
        return answer
    try:
        claims = locate(read_reply(exchange.reply), presentation)
        return replace(answer, claims=claims, analysis=as_message(read_analysis(exchange.reply)))
    except UnreadableReply as problem:
        return replace(answer, outcome="unparseable", detail=f"the reply {problem}")


def recall(
    cache: VerdictCache | None, spec: JudgeSpec, presentation: Presentation, ballot: int
) -> tuple[Answer, Exchange] | None:
    """The verdict that this prompt already has, if it has one that can still be read."""
    exchange = cache.get(verdict_key(spec.identity, prompt_text(presentation), ballot)) if cache else None
    if exchange is None:
        return None
    answer = answer_from(exchange, presentation)
    return (replace(answer, usage=Usage(), cached=True), exchange) if answer.outcome == "judged" else None
