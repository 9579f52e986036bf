"""The options that pick a judge and limit its spending, shared by scan, trial and doctor."""

import json
import math
from argparse import ArgumentParser, Namespace

import msgspec

from flawdash.site.home import home_folder
from scanner.judges.budget import Limits
from scanner.judges.cache import VerdictCache
from scanner.judges.estimate import Estimate, describe_cost
from scanner.judges.spec import DEFAULT_MAX_TOKENS, DEFAULT_TIMEOUT, THINKING_TOKENS, JudgeSpec
from scanner.model.errors import InputError

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 1024


def add_judge_options(parser: ArgumentParser, many: bool = False) -> None:
    add = parser.add_argument_group("judge").add_argument
    names = "builtin (the default), openai/MODEL, openai-responses/MODEL or anthropic/MODEL" + (
        "; may be repeated" if many else ""
    )
    add("--judge", metavar="NAME", action="append", help=names)
    add("--base-url", metavar="URL", default="", help="the server; else OPENAI_BASE_URL or ANTHROPIC_BASE_URL")
    add("--key-variable", metavar="NAME", default="", help="holds the key; else OPENAI_API_KEY or ANTHROPIC_API_KEY")
    add("--temperature", metavar="T", type=float, help="sent only when given")
    add("--top-p", metavar="P", type=float, help="sent only when given")
    add("--model-seed", metavar="N", type=int, help="the model's sampling seed; sent only when given")
    add("--effort", choices=THINKING_TOKENS, default="", help="how much the model thinks; sent only when given")
    add("--max-tokens", metavar="N", type=int, default=DEFAULT_MAX_TOKENS, help="of one reply (default: %(default)s)")
    add("--timeout", metavar="SECONDS", type=float, default=DEFAULT_TIMEOUT, help="per request (default: %(default)g)")
    add("--tight-schema", action="store_true", help="for small local models: short replies that can only quote")


def add_budget_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("spending").add_argument
    add("--concurrency", metavar="N", type=int, default=DEFAULT_CONCURRENCY, help="requests in flight (default: 8)")
    add("--dry-run", action="store_true", help="estimate requests, tokens and cost, and send nothing")
    add("--max-requests", metavar="N", type=int, help="never send more, counting votes and retries")
    add("--max-cost", metavar="USD", type=float, help="never spend more; needs both prices")
    add("--price-in", metavar="USD", type=float, help="per million prompt tokens")
    add("--price-out", metavar="USD", type=float, help="per million reply tokens")


def judge_specs(arguments: Namespace) -> list[JudgeSpec]:
    return [_spec(name, arguments) for name in dict.fromkeys(arguments.judge or ["builtin"])]


def judge_spec(arguments: Namespace) -> JudgeSpec:
    spec, *others = judge_specs(arguments)
    if others:
        raise InputError("this command takes one --judge; `flawdash trial` compares several")
    return spec


def limits_of(arguments: Namespace) -> Limits:
    if not 1 <= arguments.concurrency <= MAX_CONCURRENCY:
        raise InputError(f"--concurrency must be between 1 and {MAX_CONCURRENCY}")
    if arguments.max_requests is not None and arguments.max_requests < 0:
        raise InputError("--max-requests cannot be negative")
    if arguments.max_cost is not None:
        if not 0 <= arguments.max_cost < math.inf:
            raise InputError("--max-cost must be an amount in USD, zero or more")
        if arguments.price_in is None or arguments.price_out is None:
            raise InputError("--max-cost needs --price-in and --price-out, in USD per million tokens")
    return Limits(arguments.max_requests, arguments.max_cost)


def verdict_cache(spec: JudgeSpec, no_cache: bool = False) -> VerdictCache | None:
    if no_cache or not spec.is_model:
        return None
    from scanner.scan.cache import Verdicts

    return Verdicts(home_folder() / "cache")


def render_estimate(estimate: Estimate, output_format: str) -> str:
    if output_format == "json":
        return json.dumps({"format": 1, "dry_run": True, **msgspec.to_builtins(estimate)}, indent=2) + "\n"
    rows = {"Files": f"{estimate.files:,}"}
    if estimate.chunks:
        rows["Chunks"] = f"{estimate.chunks:,} ({estimate.cached:,} cached)"
    rows["Requests"] = f"{estimate.requests:,}"
    if estimate.most_requests > estimate.requests:
        rows["Requests"] += f" (up to {estimate.most_requests:,} if every chunk goes to a vote)"
    rows["Tokens"] = f"about {estimate.tokens_in:,} in and {estimate.tokens_out:,} out"
    rows["Cost"] = describe_cost(estimate.cost) + (" (set --price-in and --price-out)" if estimate.cost is None else "")
    return "Dry run: nothing was sent.\n" + "".join(f"{name:<10}{value}\n" for name, value in rows.items())


def _spec(name: str, arguments: Namespace) -> JudgeSpec:
    spec = JudgeSpec(
        name=name,
        base_url=arguments.base_url,
        key_variable=arguments.key_variable,
        temperature=arguments.temperature,
        top_p=arguments.top_p,
        seed=arguments.model_seed,
        effort=arguments.effort,
        max_tokens=arguments.max_tokens,
        timeout=arguments.timeout,
        tight_schema=arguments.tight_schema,
        price_in=getattr(arguments, "price_in", None),
        price_out=getattr(arguments, "price_out", None),
    )
    return spec.with_environment().checked()
