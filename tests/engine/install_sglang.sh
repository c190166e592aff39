#!/usr/bin/env bash
# usage: install_sglang.sh FOLDER. Makes an environment in which the official SGLang wheel runs on a CPU (about 3 GB).
# The wheel needs Python 3.11 or later.
set -euo pipefail

"${PYTHON:-python3}" -m venv "$1"
python=$1/bin/python
"$python" -m pip install --quiet --no-compile uv torch==2.13.0
"$python" -m uv pip install --quiet --python "$python" -r "$(dirname "$0")/sglang-requirements.txt"
# The wheel pins another torch and many CUDA libraries, so it is installed without its requirements.
"$python" -m uv pip install --quiet --python "$python" --no-deps sglang==1.0.1 torchvision==0.28.0
