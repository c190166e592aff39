"""Run by vLLM's Python: the length that it takes from each list of arguments on stdin, or null if it refuses."""

import json
import sys

from vllm.config import ParallelConfig
from vllm.engine.arg_utils import EngineArgs
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser = EngineArgs.add_cli_args(FlexibleArgumentParser())
lengths = []
for words in json.load(sys.stdin):
    arguments = EngineArgs.from_cli_args(parser.parse_args(["--model", "openai-community/gpt2", *words]))
    # The recipes' own draft models are too large to load, and GPT-2 has no MTP layers.
    arguments.speculative_config |= {"method": "draft_model", "model": "distilbert/distilgpt2"}
    try:
        config = arguments.create_speculative_config(arguments.create_model_config(), ParallelConfig())
        lengths.append(round(1 + sum(config.synthetic_acceptance_rates), 6))
    except ValueError:
        lengths.append(None)
with open(sys.argv[1], "w") as file:
    json.dump(lengths, file)
