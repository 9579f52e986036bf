"""The parts that the API's requests and responses share."""

from collections.abc import Sequence
from typing import Annotated

from django.conf import settings
from django.http import HttpRequest
from ninja import Schema, UploadedFile
from pydantic import ConfigDict, Field

from flawdash.queue.models import Run
from flawdash.site import limits
from scanner.judges.budget import Limits
from scanner.model.errors import InputError

LARGEST = 2**31 - 1
NO_NUL = r"^[^\x00]*$"  # PostgreSQL refuses it

Id = Annotated[int, Field(ge=1, le=2**53)]
Name = Annotated[str, Field(max_length=100, pattern=NO_NUL)]
Ref = Annotated[str, Field(max_length=200, pattern=NO_NUL, description="Empty for the corpus's default ref")]


class Problem(Schema):
    detail: str


PROBLEMS = {frozenset({400, 401, 403, 404, 409, 422, 503}): Problem}


class Body(Schema):
    """A misspelt key is refused: a lost `max_cost` would be a run without a budget."""

    model_config = ConfigDict(extra="forbid")


class Budget(Body):
    max_requests: int | None = Field(None, ge=0, le=LARGEST, description="To a model, votes and retries included")
    max_cost: float | None = Field(None, ge=0, le=LARGEST, description="In USD; the judge must have prices")

    def limits(self) -> Limits:
        return Limits(self.max_requests, self.max_cost)


class Window(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=LARGEST)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class Progress(Schema):
    active: bool = Field(description="Poll until it is false")
    jobs_done: int
    jobs_total: int

    @classmethod
    def of(cls, run: Run) -> "Progress":
        return cls(active=run.active, jobs_done=run.jobs_done, jobs_total=run.jobs_total)


def page_url(request: HttpRequest, path: str) -> str:
    return f"{settings.SITE_URL}{path}" if settings.SITE_URL else request.build_absolute_uri(path)


def contents_of(files: Sequence[UploadedFile]) -> list[bytes]:
    if sum(file.size or 0 for file in files) > limits.IMPORTED_RUNS_BYTES:
        raise InputError(f"The reports are larger than the limit of {limits.IMPORTED_RUNS_BYTES // limits.MIB} MiB.")
    return [file.read() for file in files]
