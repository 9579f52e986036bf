"""The look that all figures share. Colours are CSS variables, which `charts.js` resolves for the current theme."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from flawdash.charts.chart import Figure
from scanner.model.printable import printable

Trace = dict[str, Any]

_SERIES_COLOURS = 8
_PATTERNS = ("", "/", ".", "\\", "x", "-", "+", "|")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross")
_AXIS = {
    "automargin": True,
    "fixedrange": True,
    "gridcolor": "var(--border)",
    "linecolor": "var(--border)",
    "zeroline": False,
}


def series(index: int) -> str:
    return f"var(--series-{index % _SERIES_COLOURS + 1})"


def bar_marker(index: int, colour: str = "") -> dict[str, Any]:
    """A fill with a pattern of its own, so that colour is not the only signal."""
    pattern = {"shape": _PATTERNS[index % len(_PATTERNS)], "fgcolor": "var(--surface)", "fillmode": "overlay"}
    return {"color": colour or series(index), "pattern": {**pattern, "size": 7, "solidity": 0.15}}


def point_marker(index: int, size: int = 9) -> dict[str, Any]:
    return {"color": series(index), "symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": size}


def label(text: str) -> str:
    """Untrusted text, for Plotly, which would otherwise turn its tags into links and styles."""
    return escape(printable(text), quote=False)


def categories(names: Sequence[str]) -> dict[str, Any]:
    """A vertical axis that lists `names` from the top, at positions 0, 1, 2 and so on, so that two may be alike."""
    return {
        "tickmode": "array",
        "tickvals": list(range(len(names))),
        "ticktext": [label(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "showgrid": False,
        "ticklabelstandoff": 6,
    }


def figure(
    traces: Sequence[Trace], *, height: int, xaxis: Mapping[str, Any], yaxis: Mapping[str, Any], **layout: Any
) -> Figure:
    return {
        "data": list(traces),
        "layout": {
            "height": height,
            "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "font": {"color": "var(--text)", "size": 12},
            "hovermode": "closest",
            "hoverlabel": {
                "bgcolor": "var(--surface)",
                "bordercolor": "var(--border)",
                "font": {"color": "var(--text)"},
            },
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
            "xaxis": _axis(xaxis),
            "yaxis": _axis(yaxis),
            **layout,
        },
    }


def _axis(given: Mapping[str, Any]) -> dict[str, Any]:
    title = {"font": {"size": 12, "color": "var(--muted)"}, "standoff": 8, **given.get("title", {})}
    return {**_AXIS, **given, **({"title": title} if "title" in given else {})}
