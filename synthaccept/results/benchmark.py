"""A load generator's result file: its rows, whether each is whole, and the acceptance that it recorded."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any


def positive(value: Any) -> float | None:
    try:
        return float(value) if 1e-12 < float(value) < math.inf else None
    except (TypeError, ValueError, OverflowError):
        return None


def count(value: Any) -> int | None:
    return round(positive(value) or 0) or None


def concurrency(row: Mapping[str, Any], path: str) -> int | None:
    in_name = re.search(r"concurrency_(\d+)", os.path.basename(path))
    return count(row.get("max_concurrency")) or (int(in_name[1]) if in_name else None)


def shortfall(row: Mapping[str, Any]) -> str | None:
    """A load generator ends well even if its requests did not."""
    completed, sent = count(row.get("completed")) or 0, count(row.get("num_prompts"))
    if sent and "completed" in row and completed < sent:
        return f"only {completed} of {sent} requests completed"
    if not positive(row.get("total_output_tokens", row.get("output_throughput"))):
        return "it generated no output tokens"
    return None


def rows(content: bytes) -> list[Any]:
    """One result, a list of them, or one on each line, as a load generator appends them."""
    several = re.search(rb"\}\r?\n\{", content)
    found = [json.loads(line) for line in content.splitlines() if line.strip()] if several else json.loads(content)
    return found if isinstance(found, list) and found else [found]
