"""The real `patch` makes the new text of the old one and its diff."""

import random
import subprocess

import pytest
from support import save

from synthaccept.text import linediff


@pytest.mark.parametrize("seed", range(60))
def test_patch_applies_the_diff(seed):
    chance = random.Random(seed)
    lines = ["a\n", "b\r\n", "\n", "form\ffeed\n", *(f"{number}\n" for number in range(chance.choice([2, 200])))]
    old = chance.choices(lines, k=chance.randint(1, 40))
    new = list(old)
    for _ in range(chance.randint(1, 5)):
        start = chance.randint(0, len(new))
        new[start : start + chance.randint(0, 2)] = chance.choices(["new\n", *lines], k=chance.randint(0, 3))
    old_text = "".join(old) + chance.choice(["", "end"])
    new_text = "".join(new) + chance.choice(["", "end"])
    path = save(old_text, "file")

    diff = linediff.unified(old_text, new_text, "file")
    subprocess.run(["patch", "--binary", "--fuzz=0", "file"], input=diff.encode(), check=True)

    assert path.read_bytes() == new_text.encode()


def test_a_change_among_many_repeated_lines_is_shown_alone():
    old = "same\n" * 5000

    diff = linediff.unified(f"{old}old\n{old}", f"{old}new\n{old}", "file")

    assert diff.splitlines()[2:] == ["@@ -4998,7 +4998,7 @@", *[" same"] * 3, "-old", "+new", *[" same"] * 3]
