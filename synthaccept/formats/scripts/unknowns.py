"""Tells which unknown parts of a server's command matter. Most do not: a port, a folder, or flags for a cache."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from synthaccept.engine_api import registry
from synthaccept.formats import flags
from synthaccept.formats.scripts import vocabulary
from synthaccept.shell.values import CLOSE, MASK, OPEN, OR, Text, Unknown

NAME_BEFORE_A_VALUE = r"""([\w.-]+)["']?[ \t]*:[ \t]*(?:\[[^]\n]*|["']?[^\s"',]*)\Z"""
"""Matches JSON or YAML up to a point within a value. The group is that value's name."""
NEARBY = 300
ENGINE_OVERRIDES = r"engine.args|api.options"
"""Matches a flag whose JSON may hold any setting."""


class Found(NamedTuple):
    needed: list[Unknown]
    """These may hide a draft length or a switch."""
    wanted: list[Unknown]
    """These may name the draft model or the role, which is worth a question but no doubt."""


def in_value(flag: str, value: Text) -> Found:
    """Sort out the unknowns of a flag's value."""
    is_about_drafts = re.search(vocabulary.ABOUT_DRAFTS, flag) or re.search(ENGINE_OVERRIDES, flag)
    if is_about_drafts and value.shown.lstrip().startswith("{"):
        return _in_members(value, needs_bare_values=True)
    if is_about_drafts and _is_config_flag(flag):  # a file that is not at hand gives its own doubt
        return Found([], list(value.unknowns))
    if is_about_drafts and not re.search(vocabulary.NAMES_A_FILE, flag):
        return Found(list(value.unknowns), [])
    if is_about_drafts or re.search(vocabulary.ABOUT_THE_ROLE, f"{flag} {value.hint}"):
        return Found([], list(value.unknowns))
    return Found([], [])


def in_config(text: Text) -> Found:
    """Sort out the unknowns of a config file that a script has written."""
    return _in_members(text, needs_bare_values=False)


def that_may_be_flags(
    words: Sequence[Text], first_argument: int, model_index: int | None, script: str
) -> list[Unknown]:
    """Return the unknowns among a server's arguments that may stand for flags about drafts."""
    shown = [word.shown for word in words]
    loose = flags.loose(shown, first_argument)

    found = []
    for index in range(first_argument, len(words)):
        word = words[index]
        is_in_flag_name = re.match(rf"--?[^=]*{MASK}", word.masked) is not None
        word_before = "--model" if index == model_index else shown[index - 1]  # the model is like a flag's value
        for unknown in word.unknowns:
            stands_alone = index in loose and word.masked.startswith(MASK) and index != model_index
            if not unknown.hint:
                may_be_flags = stands_alone or is_in_flag_name or _is_named_like_flags(unknown, word)
                may_be_flags = may_be_flags and not (unknown.input and _is_scripts_own(unknown.text, script))
            else:
                may_be_flags = _hints_at_flags(unknown, word_before, stands_alone or is_in_flag_name, script)
            if may_be_flags:
                found.append(unknown._replace(reason=f"may stand for further arguments, and {unknown.reason}"))
    return found


def may_name_a_model(unknown: Unknown) -> bool:
    known_words = re.findall(r"(?<![\w${(-])[\w-]+", unknown.hint)
    return bool(known_words) and not any(word.startswith("-") for word in known_words)


def _in_members(text: Text, needs_bare_values: bool) -> Found:
    """In JSON, an unknown that stands outside quotes keeps all of the text from being read."""
    found = Found([], [])
    masked = text.masked
    for offset, part in text.with_offsets():
        if not isinstance(part, Unknown):
            continue

        before = re.search(NAME_BEFORE_A_VALUE, masked[max(0, offset - NEARBY) : offset])
        name = before[1] if before else ""
        is_bare = needs_bare_values and masked.count('"', 0, offset) % 2 == 0
        is_about_drafts = re.search(vocabulary.ABOUT_DRAFTS, name) or name in registry.variables()
        if re.search(vocabulary.NAMES_A_FILE, name) and not is_bare:
            if needs_bare_values or is_about_drafts:
                found.wanted.append(part)
        elif is_about_drafts or is_bare or _names_drafts(part.hint) or (not name and _may_be_anything(part)):
            found.needed.append(part)
    return found


def _may_be_anything(unknown: Unknown) -> bool:
    """Return whether an unknown that is no value of a setting may be a setting in itself."""
    return not unknown.hint or re.search(rf"(^|[\n{OPEN}{OR}])\s*\$", unknown.hint) is not None


def _names_drafts(text: str) -> bool:
    return any(re.search(vocabulary.ABOUT_DRAFTS, name) for name in re.findall(r"""([\w.-]+)["']?\s*:""", text))


def _is_named_like_flags(unknown: Unknown, word: Text) -> bool:
    """A flag may take no value, so that even the word after one may be a flag."""
    return word.sole_unknown is unknown and re.search(vocabulary.NAMES_MORE_FLAGS, unknown.text) is not None


def _is_scripts_own(shown: str, script: str) -> bool:
    """Return whether a variable is set elsewhere in the script, so that here it is meant to be empty."""
    name = shown.removeprefix("$")
    return (
        name.isidentifier()
        and (f"{name}=" in script or f"{name}+=" in script)
        and re.search(rf"(?<![\w$]){name}\+?=", script) is not None
    )


def _hints_at_flags(unknown: Unknown, word_before: str, stands_alone: bool, script: str) -> bool:
    """Return whether any of the texts that an unknown may hold has a flag that matters, or may have one."""
    if not unknown.is_list and not stands_alone:
        return re.search(vocabulary.DRAFTING_FLAG, unknown.hint) is not None

    for previous, word in _words_of_hint(unknown.hint, word_before):
        if word.startswith("-") and _is_flag_that_matters(word.partition("=")[0].removeprefix("--")):
            return True
        if re.search(vocabulary.ABOUT_THE_ROLE, word):
            return True
        if word.startswith("$") and (word == unknown.text or not _is_scripts_own(word, script)):
            takes_a_value = re.match(r"-|.*[:,]$", previous) and not re.match(
                flags.TAKES_NO_VALUE, previous.lstrip("-")
            )
            if not takes_a_value or re.search(vocabulary.NAMES_MORE_FLAGS, word):
                return True
    return False


def _words_of_hint(hint: str, word_before: str) -> Iterator[tuple[str, str]]:
    """Yield the start of each word that a hint may hold, together with the word before it."""
    previous, current = word_before, ""
    at_brackets = []
    for token in re.findall(rf"[{OPEN}{OR}{CLOSE}]|\s+|[^\s{OPEN}{OR}{CLOSE}]+", hint):
        if token == OPEN:
            at_brackets.append((previous, current))
        elif token == OR and at_brackets:
            previous, current = at_brackets[-1]
        elif token in (OR, CLOSE):
            del at_brackets[-1:]
        elif token.isspace():
            previous, current = current or previous, ""
        else:
            if not current:
                yield previous, token
            current += token


def _is_config_flag(name: str) -> bool:
    return any(name.replace("_", "-") in injector.config_flags for injector in registry.every())


def _is_flag_that_matters(name: str) -> bool:
    if _is_config_flag(name):
        return True
    return bool(re.search(vocabulary.ABOUT_DRAFTS, name)) and not name.endswith("backend")
