"""A file that is past a limit, or that cannot be read, is refused with its cause."""

import pytest
from support import job, save


def chain_of_aliases(first, length, copies):
    """Return YAML in which each list holds some copies of the list before it."""
    lines = [f"a0: &a0 {first}\n"]
    for number in range(1, length):
        aliases = ", ".join([f"*a{number - 1}"] * copies)
        lines.append(f"a{number}: &a{number} [{aliases}]\n")
    return "".join(lines)


def chain_of_parameters(length, copies):
    """Return a `sweep:` in which each parameter holds some placeholders of the next."""
    sweep = {}
    for number in range(length):
        placeholder = f"{{a{number + 1}}}"
        sweep[f"a{number}"] = [placeholder * copies]
    return sweep


CONTENT_BY_MESSAGE = {
    "limit of 8 MB": b"#" * (8 * 2**20 + 1),
    "limit of nesting 64 deep": b"[" * 200_000,
    "nesting 64": chain_of_aliases("[]", length=70, copies=1),
    "limit of 1,000,000 nodes after aliases": chain_of_aliases("[x, x]", length=40, copies=3),
    "1,000,000 nodes": "[" + "a," * 1_000_001 + "]",
    "makes a cycle": "a: &a {b: *a}",
    "has no anchor": "a: *b",
    "limit of 10,000 variants": job(sweep={name: list(range(30)) for name in "abc"}),
    "10,000 variants": {"base": job(), "zip_override_a": {"name": ["x"] * 10_001}},
    "above the limit of 1,000,000": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]",
    "expands above the limit": job(name="{a0}", sweep=chain_of_parameters(length=9, copies=10)),
    "limit of 128 MB": {"base": job(name="x" * 20_000), "zip_override_a": {"name": ["x"] * 9999}},
    "above the limit of 10,000": "{apiVersion: v1, kind: Pod, spec: {}}\n---\n" * 10_001,
    "the character NUL": 'a: "\\0"',
    "not UTF-8": "a: 1".encode("utf-16"),
    "control characters": "a: é\0",
    "not a value of the type": "a: 2026-13-45",
    "a key is itself": "a: {{ template }}",
    "a no-break space": "a: 1\nb:\xa02\nc: 3\n",
    "a tab": "a:\n\tb: 1\n",
    "can only merge mappings": "a: {<<: 1}",
}


@pytest.mark.parametrize("message", CONTENT_BY_MESSAGE)
def test_the_refusal_names_the_cause(run, message):
    path = save(CONTENT_BY_MESSAGE[message])

    assert message in run("inject", path, status=1).stderr
