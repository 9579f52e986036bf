"""The routes of a small program, written as its files' texts."""

from scanner.checks.guards.table import guarded_routes
from tests.support.flows import program_of


def routes_of(files, rules=None):
    return guarded_routes(program_of(files, rules)).routes


def served(files, rules=None):
    """Each route's label, with its handler's name and its guards."""
    return {route.label: (route.handler.key, *route.guards) for route in routes_of(files, rules)}


def parameters(files):
    return {route.handler.key: {each.name: each.kind for each in route.parameters} for route in routes_of(files)}
