"""usage: parse_with_sglang.py

SGLang's own Python runs this. Each line of stdin is a launch: a JSON object with its `words` and `env`. For each, one
line of JSON on stdout gives the settings that SGLang takes from the launch, or its reason to refuse it.
"""

import contextlib
import io
import json
import os
import sys
from unittest import mock

from sglang.srt.arg_groups.model_override_base import resolving_view
from sglang.srt.environ import envs
from sglang.srt.server_args import prepare_server_args


def read_launch(words):
    """Return the settings that a server would start with, given these arguments and the present environment."""
    arguments = prepare_server_args(words)
    arguments.resolve_once()
    arguments.check_server_args()
    settings = resolving_view(arguments)

    return {
        "length": envs.SGLANG_SIMULATE_ACC_LEN.get(),
        "method": envs.SGLANG_SIMULATE_ACC_METHOD.get(),
        "token_mode": envs.SGLANG_SIMULATE_ACC_TOKEN_MODE.get(),
        "greedy": envs.SGLANG_SIMULATE_ACC_GREEDY.get(),
        "algorithm": settings.speculative_algorithm,
        "steps": settings.speculative_num_steps,
        "top_k": settings.speculative_eagle_topk,
        "draft_tokens": settings.speculative_num_draft_tokens,
    }


def settings_or_refusal(launch):
    """Return the settings of one launch, or SGLang's reason to refuse it. The environment is restored afterwards."""
    printed = io.StringIO()
    with (
        mock.patch.dict(os.environ, launch["env"]),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        try:
            return read_launch(launch["words"])
        except SystemExit:  # argparse prints its usage, and then the reason
            return {"refusal": printed.getvalue().splitlines()[-1]}
        except Exception as error:  # any of them stops a server
            return {"refusal": f"{type(error).__name__}: {error}"}


def main():
    for line in sys.stdin:
        answer = settings_or_refusal(json.loads(line))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
