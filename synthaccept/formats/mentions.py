"""Finds the name of any engine's switch in text or data, whatever the format and however it is quoted."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place
from synthaccept.model import AGGREGATED, Worker
from synthaccept.text import shelltext
from synthaccept.text.data import DataPath
from synthaccept.values import number

NEARBY = 200
"""How many characters before and after a name are looked at."""

LONGER_NAME = r"\w\Z"
"""Matches the text before a name, if that name is only the end of a longer one."""
GLUED_ON = r"(ENV_|-e|\\[nt])\Z"
"""Matches what may touch a name without changing it, as in `APPTAINERENV_NAME`, `-eNAME` and `\\nNAME`."""
VALUE = r"""["'\\]*[ \t]*(?:[:=,]+|\s)[\s"'\\]*(?P<value>(?:[^\s"'\\,;)}\]]|["']+\$)*)"""
"""Matches the text after a name, up to the end of its value, as in `=2`, `": 2` or ` 2`."""
REFERENCE = r"\$[{(]?\Z"
"""Matches the text before a name that is being read, as in `$NAME`, `${NAME}` and `$(NAME)`."""
PRINTING = r"\b(echo|printf)\s[^;&|\n]*\Z"
UNSETTING = r"(\bunset[ \t][\w \t-]*|(?<![\w-])(-u|--unset)[= ][\w.]*)\Z"
"""Matches the text before a name that `unset`, `env -u` or `srtctl --unset` removes."""
SED_DELETION = r"/d\b"
NO_VALUE = ("null", "none", "false")


class Mention(NamedTuple):
    """One occurrence of the name of a switch."""

    name: str
    """As it is written."""
    offset: int
    may_force: bool
    """If not, it unsets a variable of a switch, or gives it a value that means off."""


class _Text(NamedTuple):
    """A key or a string of some data, with the words that stand around it there."""

    path: DataPath
    text: str
    is_key: bool = False
    before: str = ""
    after: str = ""


class DataMention(NamedTuple):
    path: DataPath
    is_key: bool
    """It stands in the last key of the path, and not in the string that the path leads to."""
    mention: Mention


def may_be_in(text: str, injectors: Sequence[Injector]) -> bool:
    """Return whether a text holds any name of a switch. This test is quick, and most files fail it."""
    return (
        any(word in text for word in _telling_words(tuple(injectors)))
        and next(_occurrences(text, injectors), None) is not None
    )


def in_text(text: str, injectors: Sequence[Injector], before: str = "", after: str = "") -> list[Mention]:
    """Return the mentions that may set or unset a switch. Comments are left out, and so are reads of a variable.

    `before` and `after` are the words around a text that is one word of a command.
    """
    occurrences = dict(_occurrences(text, injectors))
    if not occurrences:
        return []

    mentions = []
    code = shelltext.without_comments(text)
    surrounded = f"{before} {code} {after}"
    for offset, injector in sorted(occurrences.items()):
        if not code[offset].isspace():
            mention = _read_mention(surrounded, offset + len(before) + 1, injector)
            if mention:
                mentions.append(mention._replace(offset=offset))
    return mentions


def in_data(data: Any, injectors: Sequence[Injector]) -> Iterator[DataMention]:
    """Yield the mentions in the keys and strings of nested mappings and lists."""
    plain_texts = set()  # most keys and many values occur again and again
    for text in _texts(data, ()):
        if text.text in plain_texts:
            continue
        if not may_be_in(text.text, injectors):
            plain_texts.add(text.text)
            continue
        for mention in in_text(text.text, injectors, text.before, text.after):
            yield DataMention(text.path, text.is_key, mention)


def means_off(variable: str, value: str, injector: Injector) -> bool:
    """Return whether the engine runs real with this value of one of its switch's variables."""
    if number(value) is None:
        return False
    worker = Worker("", AGGREGATED, injector.name, {}, {variable: value}, locate=lambda _key: Place(""))
    return injector.switch(worker) is None


def hyphenated(text: str) -> str:
    return text.replace("_", "-")


@functools.cache
def _telling_words(injectors: tuple[Injector, ...]) -> set[str]:
    """Return the longest word of each name of a switch. Many names share theirs."""
    names = [name for each in injectors for name in (*each.variables, *each.switch_arguments, *each.switch_values)]
    return {max(re.split("[-_]", name), key=len) for name in names}


def _occurrences(text: str, injectors: Sequence[Injector]) -> Iterator[tuple[int, Injector]]:
    """Yield the offset of each name of a switch, with the injector that it belongs to."""
    with_hyphens = hyphenated(text)
    for injector in injectors:
        searches = [(text, name) for name in injector.variables]
        searches += [(with_hyphens, name) for name in (*injector.switch_arguments, *injector.switch_values)]
        for searched, name in searches:
            offset = searched.find(name)
            while offset >= 0:
                yield offset, injector
                offset = searched.find(name, offset + 1)


def _read_mention(text: str, start: int, injector: Injector) -> Mention | None:
    """Return the mention that starts at an offset, or None if the name there neither sets nor unsets anything."""
    before = text[max(0, start - NEARBY) : start]
    rest = text[start : start + NEARBY]
    name = _name_at_start(rest, injector)
    if name is None or (re.search(LONGER_NAME, before) and not re.search(GLUED_ON, before)):
        return None

    after = rest[len(name) :]
    assignment = re.match(VALUE, after)
    value = assignment["value"] if assignment else ""

    needed_value = injector.switch_values.get(hyphenated(name))
    if value.lower() in NO_VALUE or (needed_value and value != needed_value):
        return None
    if re.search(REFERENCE, before) and not after.startswith(("=", ":=")):  # `${NAME:=2}` also assigns
        return None
    if re.search(PRINTING, before) and value in (f"${name}", f"${{{name}"):  # as in `echo NAME=${NAME}`
        return None

    is_removal = re.search(UNSETTING, before) or (before.endswith("/") and re.match(SED_DELETION, after))
    if name in injector.variables:
        return Mention(name, start, may_force=not is_removal and not means_off(name, value, injector))
    if is_removal:
        return None
    return Mention(name, start, may_force=True)


def _name_at_start(text: str, injector: Injector) -> str | None:
    """Return the name with which a text starts. A variable's name must be whole, whereas an argument's may go on."""
    word = re.split(r"\W", text, maxsplit=1)[0]
    if word in injector.variables:
        return word

    argument = re.split(r"[^\w-]", text, maxsplit=1)[0]
    if hyphenated(argument).startswith(injector.switch_arguments) or hyphenated(argument) in injector.switch_values:
        return argument
    return None


def _texts(data: Any, path: DataPath, before: str = "", after: str = "") -> Iterator[_Text]:
    if isinstance(data, str):
        yield _Text(path, data, before=before, after=after)
    elif isinstance(data, dict):
        for key, value in data.items():
            yield _Text((*path, key), str(key), is_key=True, after=_as_word(value))
            is_name_of_a_pair = key == "name" and "value" in data  # as in Kubernetes' `env`
            yield from _texts(value, (*path, key), after=_as_word(data["value"]) if is_name_of_a_pair else "")
    elif isinstance(data, list):
        words = ["", *(_as_word(item) for item in data), ""]
        for index, item in enumerate(data):
            yield from _texts(item, (*path, index), before=words[index], after=words[index + 2])


def _as_word(value: Any) -> str:
    if isinstance(value, list) and value and all(item is None for item in value):  # as in a zip that was stripped
        return "null"
    if isinstance(value, dict | list):
        return ""
    return str(value)[:NEARBY]
