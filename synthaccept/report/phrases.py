"""Names a set of cells, or a list of things, briefly enough for one sentence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from synthaccept.groups import distinct, grouped
from synthaccept.report.point import Cell

MOST_NAMED = 3
"""How many arms, topologies or concurrencies one sentence names."""


def places(cells: Iterable[Cell]) -> str:
    """Return some cells in words, such as `tp8 at concurrency 4, 8; dep16 at concurrency 256`."""
    by_topology = grouped(distinct(cells), lambda cell: cell.topology)
    named = []
    for topology, members in by_topology.items():
        concurrencies = [str(users) for users in sorted(cell.concurrency for cell in members if cell.concurrency)]
        if len(concurrencies) > MOST_NAMED and len(by_topology) > 1:
            named.append(topology)
        elif len(concurrencies) > MOST_NAMED:
            named.append(f"{topology} at {len(concurrencies)} concurrencies, {concurrencies[0]} to {concurrencies[-1]}")
        elif concurrencies:
            named.append(f"{topology} at concurrency {', '.join(concurrencies)}")
        else:
            named.append(topology)
    return shortened(named)


def shortened(names: Sequence[str]) -> str:
    """Join the first few names, and count the rest."""
    if len(names) <= MOST_NAMED + 1:
        return "; ".join(names)
    return f"{'; '.join(names[:MOST_NAMED])}; and {len(names) - MOST_NAMED:,} more"
