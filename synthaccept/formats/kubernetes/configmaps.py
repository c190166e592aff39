"""Which keys of a manifest's ConfigMaps nothing refers to. Dynamo's own manifests keep a spare forced config in one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from synthaccept.formats import textfiles
from synthaccept.text.data import DataPath, get, mapping_at, strings

KEY_NAME = r"[\w.-]+"


def unused_keys(
    content: Any, map_paths: Sequence[DataPath], opaque_maps: Collection[str], shell_maps: Collection[str]
) -> Iterator[DataPath]:
    """Yield the path of each key of these ConfigMaps that nothing in the file can reach.

    `opaque_maps` names those that are mounted for a program which is not followed, and so may read any key.
    `shell_maps` names those that are mounted for a shell, which can source a script without naming it.
    """
    wholly_used = set(opaque_maps)
    word_counts: Counter[str] = Counter()
    for path, text in strings(content):
        word_counts.update(re.findall(KEY_NAME, text))
        is_volume = path[-2:] == ("configMap", "name") and path[-4:-3] == ("volumes",)
        if "configmap" in str(path[-2:]).lower() and "configMapKeyRef" not in path and not is_volume:
            wholly_used.add(text)  # `envFrom`, or a custom resource's own field, takes every key

    for map_path in map_paths:
        name = str(get(content, *map_path, "metadata", "name"))
        for key, value in mapping_at(content, *map_path, "data").items():
            is_named = word_counts[str(key)] > re.findall(KEY_NAME, str(value)).count(key)
            may_be_sourced = name in shell_maps and not textfiles.is_yaml(str(key))
            if name not in wholly_used and not is_named and not may_be_sourced:
                yield (*map_path, "data", key)
