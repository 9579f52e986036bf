"""One module for each kind of tracker."""

from flawdash.tickets.services.base import Service
from flawdash.tickets.services.github import GitHub
from flawdash.tickets.services.jira import Jira

SERVICES: dict[str, type[Service]] = {"github": GitHub, "jira": Jira}
