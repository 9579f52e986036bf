"""Where a chart's numbers lead."""

from urllib.parse import urlencode

from msgspec import Struct


class Links(Struct, frozen=True):
    """With no address, as in an exported report, nothing is a link."""

    samples_url: str = ""

    def samples(self, **filters: object) -> str:
        if not self.samples_url or not filters:
            return self.samples_url
        return f"{self.samples_url}?{urlencode(filters)}"

    def sample(self, index: int, arm: int) -> str:
        return f"{self.samples_url}{index}/?arm={arm}" if self.samples_url else ""
