"""Lengths of time, the same on pages and in the terminal."""


def duration(seconds: float | str | None) -> str:
    if seconds is None or isinstance(seconds, str):  # a missing template variable arrives as ""
        return "not measured"
    if seconds < 0.9995:
        return f"{seconds * 1000:.{1 if 0 < seconds < 0.01 else 0}f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
