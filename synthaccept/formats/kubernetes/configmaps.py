"""Which keys of a manifest's ConfigMaps nothing refers to. Dynamo's own manifests keep a spare forced config in one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from synthaccept.text.data import DataPath, get, mapping_at, strings


def unused_keys(content: Any, map_path: DataPath, opaque_maps: Collection[str]) -> Iterator[DataPath]:
    """Yield the path of each key of a ConfigMap that nothing in the file can reach.

    `opaque_maps` names those that are mounted for a program which is not followed, and so may read any key.
    """
    name = str(get(content, *map_path, "metadata", "name"))
    if name in opaque_maps:
        return

    texts = dict(strings(content))
    named_keys = set()
    for path, text in texts.items():
        if text != name or not any("configmap" in str(step).lower() for step in path[-2:]):
            continue
        is_volume = path[-2:] == ("configMap", "name") and path[-4:-3] == ("volumes",)
        if path[-2:] == ("configMapKeyRef", "name"):
            named_keys.add(get(content, *path[:-1], "key"))
        elif not is_volume:  # `envFrom`, or a custom resource's own field, takes every key
            return

    for key in mapping_at(content, *map_path, "data"):
        key_path = (*map_path, "data", key)
        if key not in named_keys and not _is_named_as_a_file(key_path, texts):
            yield key_path


def _is_named_as_a_file(key_path: DataPath, texts: dict[DataPath, str]) -> bool:
    as_a_word = re.compile(rf"(?<![\w-]){re.escape(str(key_path[-1]))}(?![\w-])")
    return any(path != key_path and as_a_word.search(text) for path, text in texts.items())
