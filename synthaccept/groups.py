"""Groups items, and drops those that repeat. Both keep the order in which the items come."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def distinct(values: Iterable[K]) -> list[K]:
    """Return each value once, in the order in which they come."""
    return list(dict.fromkeys(values))


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items that have each key. Both the keys and the items keep their order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
