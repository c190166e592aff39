"""A server's command line: which engine it starts, its arguments, and edits to its words."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Refusal
from synthaccept.model import AGGREGATED, DECODE, PREFILL, Change, new_values
from synthaccept.text.splice import Edited, Splice
from synthaccept.values import FALSE, TRUE


class Flag(NamedTuple):
    name: str
    """Without `--`; a short flag keeps its dash."""
    value: str | bool
    words: range
    offset: int = 0
    """Where the value starts in the last of its words."""


class WordEdits(NamedTuple):
    replaced: dict[int, str | None]
    appended: list[str]

    def applied(self, words: Sequence[Any]) -> list[Any]:
        kept = (self.replaced.get(index, word) for index, word in enumerate(words))
        return [word for word in kept if word is not None] + self.appended


def recognise(words: Sequence[str]) -> tuple[Injector, int] | None:
    """The engine that a command starts, behind any wrapper, and the index of its first argument."""
    names = [os.path.basename(word) for word in words]
    for index in range(len(names)):
        for injector in registry.every():
            for command in map(str.split, injector.commands):
                if names[index : index + len(command)] == command:
                    return injector, index + len(command)
    return None


def mentioned_switch(text: str, only_variables: bool = False) -> str | None:
    """The name of a switch that some text sets, however that text is quoted or wrapped."""
    names = [name for name in sorted(registry.variables()) if f"{name}=" in text or f"{name}:=" in text]
    for injector in () if only_variables else registry.every():
        names += [name for name in injector.switch_arguments if name in text.replace("_", "-")]
    return names[0] if names else None


def flags(words: Sequence[str], start: int = 0) -> list[Flag]:
    found = []
    for index in range(start, len(words)):
        if _is_flag(words[index]):
            name, equals, value = words[index].partition("=")
            if equals:
                found.append(Flag(name.removeprefix("--"), value, range(index, index + 1), len(name) + 1))
            elif index + 1 < len(words) and not _is_flag(words[index + 1]):
                found.append(Flag(name.removeprefix("--"), words[index + 1], range(index, index + 2)))
            else:
                found.append(Flag(name.removeprefix("--"), True, range(index, index + 1)))
    return found


def positional(words: Sequence[str], start: int = 0) -> list[int]:
    """The indexes of the words that belong to no flag."""
    taken = {index for flag in flags(words, start) for index in flag.words}
    return [index for index in range(start, len(words)) if index not in taken]


def _is_flag(word: str) -> bool:
    return bool(re.match(r"--?[A-Za-z][^\s=]*(=|$)", word))


def arguments(found: Iterable[Flag], weaker: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Each flag's last value, in the order of those."""
    args = dict(weaker or {})
    for flag in found:
        args.pop(flag.name, None)
        args[flag.name] = flag.value
    return args


def configured(injector: Injector, found: Iterable[Flag], load: Callable[[str], Any]) -> dict[str, Any]:
    """The arguments in the config files that a command names."""
    args: dict[str, Any] = {}
    for flag in found:
        if flag.name.replace("_", "-") in injector.config_flags and isinstance(flag.value, str):
            content = load(flag.value)
            args |= present(content) if isinstance(content, dict) else {}
    return args


def present(args: Mapping[Any, Any]) -> dict[str, Any]:
    """False and null give no flag."""
    return {str(name): value for name, value in args.items() if value is not None and value is not False}


def role(args: Mapping[str, Any]) -> str:
    named = {name.replace("_", "-"): value for name, value in args.items()}
    for candidate in (PREFILL, DECODE):
        if named.get("disaggregation-mode") == candidate or f"is-{candidate}-worker" in named:
            return candidate
    transfer = str(named.get("kv-transfer-config"))  # a consumer may hold a producer, for a second store
    return DECODE if "kv_consumer" in transfer else PREFILL if "kv_producer" in transfer else AGGREGATED


def models(args: Mapping[str, Any], words: Sequence[str] = ()) -> list[str]:
    """The names that arguments give the model. `words` are the arguments, for a positional one."""
    named = {name.replace("_", "-"): value for name, value in args.items()}
    # The word after a flag that takes no value is positional too.
    after = (flag.words[1:] for flag in flags(words) if re.match(r"(enable|disable|no|trust|enforce)[-_]", flag.name))
    indexes = positional(words) or [at for rest in after for at in rest if not named.keys() & {"model", "model-path"}]
    names = [words[index] for index in indexes[:1] if words[index].lower() not in TRUE + FALSE]
    names += [named.get(name) for name in ("model", "model-path", "served-model-name")]  # type: ignore[misc]
    return [name for name in names if isinstance(name, str)]


def edit(words: Sequence[str], found: Sequence[Flag], weaker: Mapping[str, Any], changes: list[Change]) -> WordEdits:
    """Make changes to arguments. One that a config file holds is overridden by a new flag."""
    edits = WordEdits({}, [])
    for name, value in new_values(arguments(found, weaker), changes).items():
        own = [flag for flag in found if flag.name == name]
        spelled = name if name.startswith("-") else f"--{name}"
        if value is None or value is False:
            if name in weaker:
                raise Refusal(f"{name} is set in the command's config file, or a variable", way_out="remove it there")
            edits.replaced.update({index: None for flag in own for index in flag.words})
        elif name in weaker and _text(value) == _text(weaker[name]):  # nothing is left to override
            edits.replaced.update({index: None for flag in own for index in flag.words})
        elif value is True:
            edits.appended.extend([] if own else [spelled])
        elif not own or own[-1].value is True:
            edits.replaced.update({index: None for flag in own for index in flag.words})
            edits.appended.extend([spelled, _text(value)])
        else:
            *_, index = own[-1].words
            word, offset = words[index], own[-1].offset
            inner = value.splices if isinstance(value, Edited) else [Splice(0, len(word) - offset, _text(value))]
            edits.replaced[index] = Edited.of(word, [Splice(a + offset, b + offset, new) for a, b, new in inner])
    return edits


def _text(value: Any) -> str:
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)
