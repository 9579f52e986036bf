"""What differs between repeats. It depends on the seed, the file and the repeat alone, so every arm gets the same."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.layout import Layout
from scanner.model.hashing import digest
from scanner.trials.plan import ArmPipeline, Settings
from scanner.trials.steps import Factor

BUDGET_DIVISORS = (1, 2, 4, 8, 16)
ORDERS = 6
TOKENS_PER_LINE = 10  # turns a squeezed budget into a fixed chunk's length

_FIELDS: dict[Factor, tuple[str, ...]] = {
    "boundary": ("edit", "offset"),
    "truncation": ("divisor",),
    "order": ("order",),
}


class Conditions(Struct, frozen=True, gc=False):
    edit: int | None = None  # the repeat whose drift edit is applied
    offset: int = 0  # lines
    divisor: int = 1  # of the context budget
    order: int | None = None

    def taking(self, factors: Iterable[Factor], other: "Conditions") -> "Conditions":
        return replace(self, **{field: getattr(other, field) for factor in factors for field in _FIELDS[factor]})

    def layout(self, base: Layout, pipeline: ArmPipeline) -> Layout:
        """The sizes to cut to. The order is left to the caller, who can shuffle without cutting again."""
        budget = base.budget_tokens // (1 if pipeline == "ceiling" else self.divisor)
        window = max(1, min(base.window_lines, budget // TOKENS_PER_LINE))
        return replace(
            base,
            budget_tokens=budget,
            window_lines=window,
            overlap_lines=base.overlap_lines * window // base.window_lines,
            offset_lines=self.offset,
            window_tokens=budget if pipeline == "wide" else None,
        )

    def describe(self, base: Layout) -> str:
        if self == UNCHANGED:
            return "unchanged"
        if self.edit is not None:
            return f"after the unrelated edits of repeat {self.edit}"
        order = "the usual order" if self.order is None else f"shuffle {self.order}"
        return f"offset {self.offset} lines, budget {base.budget_tokens // self.divisor:,} tokens, {order}"


UNCHANGED = Conditions()


def conditions_of(settings: Settings, path: str, repeat: int) -> Conditions:
    if settings.protocol == "replay":
        return UNCHANGED
    if settings.protocol == "drift":
        return Conditions(repeat)
    stride = max(1, settings.layout.window_lines - settings.layout.overlap_lines)
    offset, budget, order = draw((settings.seed, path, repeat), stride, len(BUDGET_DIVISORS), ORDERS)
    return Conditions(None, offset, BUDGET_DIVISORS[budget], order or None)


def draw(seed: object, *sizes: int) -> list[int]:
    """One number below each of `sizes`. Ten times cheaper than seeding a `Random`, which counts at a million draws."""
    bits = int(digest(seed), 16)
    drawn = []
    for size in sizes:
        bits, number = divmod(bits, size)
        drawn.append(number)
    return drawn
