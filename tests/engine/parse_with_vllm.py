"""usage: parse_with_vllm.py OUTPUT

vLLM's own Python runs this. It reads lists of arguments from stdin, as JSON. It writes to OUTPUT the acceptance length
that vLLM takes from each list, or null if vLLM refuses the list.
"""

import json
import sys

from vllm.config import ParallelConfig
from vllm.engine.arg_utils import EngineArgs
from vllm.utils.argparse_utils import FlexibleArgumentParser


def acceptance_length(parser, words):
    """Return the length that vLLM would force with these arguments, or None if it refuses them."""
    arguments = EngineArgs.from_cli_args(parser.parse_args(["--model", "openai-community/gpt2", *words]))

    # The recipes' own draft models are too large to load, and GPT-2 has no MTP layers.
    arguments.speculative_config |= {"method": "draft_model", "model": "distilbert/distilgpt2"}
    arguments.spec_method = None

    try:
        config = arguments.create_speculative_config(arguments.create_model_config(), ParallelConfig())
    except ValueError:
        return None
    return round(1 + sum(config.synthetic_acceptance_rates), 6)


def main():
    parser = EngineArgs.add_cli_args(FlexibleArgumentParser())
    lengths = [acceptance_length(parser, words) for words in json.load(sys.stdin)]
    with open(sys.argv[1], "w") as file:
        json.dump(lengths, file)


if __name__ == "__main__":
    main()
