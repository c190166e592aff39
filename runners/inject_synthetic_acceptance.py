#!/usr/bin/env python3
"""usage: inject_synthetic_acceptance.py FILE[:SELECTOR] [FRAMEWORK] [OPTION...]

`synthaccept hook`, with all of its options, for launchers that call this path. Any Python can run it: it starts
$SYNTHACCEPT, or else this checkout's .venv/bin/synthaccept, or else the one on PATH, or else the package in this
Python.
"""

import os
import shutil
import sys

own = os.path.join(os.path.dirname(os.path.realpath(__file__)), "..", ".venv", "bin", "synthaccept")
program = os.environ.get("SYNTHACCEPT") or shutil.which(own) or shutil.which("synthaccept")
command = [program] if program else [sys.executable, "-m", "synthaccept"]
try:
    os.execvp(command[0], [*command, "hook", *sys.argv[1:]])
except OSError as error:
    sys.exit(f"error: cannot start {command[0]}: {error.strerror}")
