"""Strongly connected components, without recursion."""

from collections.abc import Callable, Container, Iterable, Iterator

from scanner.model.ir import UnitId


def components(
    root: UnitId, successors: Callable[[UnitId], Iterable[UnitId]], done: Container[UnitId]
) -> Iterator[list[UnitId]]:
    """Yield the components that `root` reaches outside `done`, each sorted, and each after all that it reaches."""
    order = {root: 0}
    low = {root: 0}  # only for units whose component is still open
    pending = [root]
    walk = [(root, iter(successors(root)))]
    while walk:
        unit, remaining = walk[-1]
        for successor in remaining:
            if successor in low:
                low[unit] = min(low[unit], order[successor])
            elif successor not in order and successor not in done:
                order[successor] = low[successor] = len(order)
                pending.append(successor)
                walk.append((successor, iter(successors(successor))))
                break
        else:
            walk.pop()
            if low[unit] < order[unit]:
                parent = walk[-1][0]
                low[parent] = min(low[parent], low[unit])
                continue
            component = []
            while unit in low:
                component.append(pending.pop())
                del low[component[-1]]
            yield sorted(component)
