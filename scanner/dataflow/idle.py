"""Test code in which no flow can start or end. It is often half of a project, so it is worth telling early."""

from scanner.dataflow.inflows import feeders
from scanner.model.ir import UnitId
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.rules.names import last_part


def is_idle_test(program: Program, unit_id: UnitId) -> bool:
    """Whether it is test code that reads no request and uses no sink, and that only other test code runs."""
    if not program.is_test(unit_id.path) or program.unit(unit_id).kind == "template":
        return False
    rules, links = program.rules_for(unit_id.path), program.links(unit_id)
    if any(name in rules.sinks or name in rules.request_names for name in links.libraries):
        return False
    if rules.own_names:  # which may be those of the project's own functions
        text = "\n".join((*program.unit(unit_id).text, *(callee.key for callee in links.calls.values())))
        if any(last_part(name).removesuffix("()") in text for name in rules.own_names):
            return False
    return not _is_run_in_production(program, unit_id)


def _is_run_in_production(program: Program, unit_id: UnitId) -> bool:
    routes, pending, seen = route_table(program), [unit_id], {unit_id}
    for each in pending:  # grows as it goes
        if not program.is_test(each.path) or routes.serving(each):
            return True
        fresh = [feeder for feeder in feeders(program, each) if feeder not in seen]
        seen.update(fresh)
        pending += fresh
    return False
