"""The lines that an ignore comment covers."""

import pytest

from synthaccept.text import ignores

IGNORE = "# synthaccept: ignore[a]"


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        (f"- name: 'x'  {IGNORE}\n  value: y\n- name: z", [1, 2]),
        (f"- name: x  {IGNORE}\n  value: y", [1]),
        (f"- name: |  {IGNORE}\n    x\n  value: y", [1, 2]),
        (f"- |  {IGNORE}\n  x\n- y", [1, 2]),
        (f"a: &x !!str >  {IGNORE}\n  x\nb: y", [1, 2]),
        (f"a: &x  {IGNORE}\n  b: y", [1]),
        (f"a:  {IGNORE} see: 'b'\n  b: y", [1]),
        (f"{IGNORE}\na: 'it''s\n  x'\nb: y", [2, 3]),
        (f"{IGNORE}\na: x\n  y\nb: z", [2, 3]),
        (f'{IGNORE}\nif serve \'{{"a": "b"}}\'; then\n  x\nfi', [2]),
        (f"{IGNORE}\nenv \\\n  x \\\n  y\nz", [2, 3, 4]),
        (f"x  {IGNORE} \\\ny", [1]),
        (f"{IGNORE}\n#SBATCH --export=A=1\nx", [2]),
    ],
)
def test_a_comment_covers_one_setting(text, covered):
    assert ignores.excused_rules(text.split("\n")) == {number: {"a"} for number in covered}
