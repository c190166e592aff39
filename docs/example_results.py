"""Writes the made-up results of docs/report.md into the folder `example`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).absolute().parent.parent / "tests"))

from made_up_results import arm, result

ACCEPTANCE_LENGTHS = {"forced": 2.27, "real": 2}
CONCURRENCIES = [2, 4, 8, 16, 32, 64, 128, 256]

for name, length in ACCEPTANCE_LENGTHS.items():
    results = []
    for users in CONCURRENCIES:
        step_ms = 20 + 0.4 * users
        results.append(result(users, step_ms, length, k=2, model_id="example-model"))
    arm(name, results, folder=f"example/{name}")
