"""Writes the made-up results of docs/report.md into the folder `example`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).absolute().parent.parent / "tests"))

from made_up_results import arm, result

for name, length in (("forced", 2.27), ("real", 2)):
    results = [result(2**power, 20 + 0.4 * 2**power, length, k=2, model_id="example-model") for power in range(1, 9)]
    arm(name, results, f"example/{name}")
