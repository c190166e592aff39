"""Seeded recipes in every style of YAML, held to the three properties of an exact edit."""

import json
import os
import random

import pytest
import ruamel.yaml
import yaml
from support import save, sglang, trtllm, workers

from synthaccept import Refusal, inject, strip

SEEDS = int(os.environ.get("SEEDS", "300"))
RARE = (3333, 3343, 3701)
"""A block scalar that ends the file; mixed line ends; a zip value that is merged in."""


class Writer:
    """Spells data with random quotes, flow style, comments, anchors and merges."""

    def __init__(self, rng):
        self.rng, self.step, self.anchors = rng, rng.choice([2, 2, 3, 4]), []

    def scalar(self, value, indent, flow):
        if not isinstance(value, str):
            return json.dumps(value)
        single, pad = "'" + value + "'", "\n" + " " * (indent + self.step)
        styles = [single, json.dumps(value)] + [value] * value.isalpha()
        if value.startswith("{") and not flow:
            pretty = json.dumps(json.loads(value), indent=2).replace("\n", pad)
            styles += [f"{head}{pad}{pretty}" for head in ("|", "|-", ">-", "| # json")]
            styles += [text.replace(", ", "," + pad) for text in (single, json.dumps(value), f">{pad}{value}")]
            styles += [single.replace(": ", ":" + pad)]
        return self.rng.choice(styles)

    def value(self, value, indent, flow):
        rng = self.rng
        if isinstance(value, list):
            if flow or rng.random() < 0.7:
                return " [" + ", ".join(self.scalar(item, indent, True) for item in value) + "]"
            return "".join(f"\n{' ' * indent}- {self.scalar(item, indent, False)}" for item in value)
        same = [name for name, known in self.anchors if known == value]
        if same and rng.random() < 0.8:
            return f" *{same[0]}" + " " * flow
        anchor = (
            f"a{rng.randrange(10**9)}" if rng.random() < 0.4 and (isinstance(value, dict) or "{" in str(value)) else ""
        )
        text = (
            self.mapping(value, indent + self.step, flow)
            if isinstance(value, dict)
            else " " + self.scalar(value, indent, flow)
        )
        if anchor:
            self.anchors.append((anchor, value))
        return f" &{anchor}" * bool(anchor) + text

    def mapping(self, value, indent, flow):
        rng, entries = self.rng, []
        flow = flow or not value or (indent > 0 and rng.random() < 0.2)
        parents = [
            (n, known)
            for n, known in self.anchors
            if isinstance(known, dict) and known and known.keys() <= value.keys()
        ]
        if parents and rng.random() < 0.6:
            name, known = rng.choice(parents)
            entries.append(f"<<: *{name} ")
            value = {key: item for key, item in value.items() if key not in known or known[key] != item}
        entries += [f"{key}:{self.value(item, indent, flow)}" for key, item in value.items()]
        if flow:
            return " {" + ", ".join(entries) + rng.choice(["", " ", ","] if entries else [""]) + "}"
        noise = ["", "", "", "\n# café", "\n"]
        ends = ["" if "\n" in entry else rng.choice(["", "", "  # a: b"]) for entry in entries]
        return "".join(
            f"{rng.choice(noise)}\n{' ' * indent}{entry}{end}" for entry, end in zip(entries, ends, strict=True)
        )


def arguments(rng, engine, k):
    if engine != "vllm":
        return {"sglang": sglang, "trtllm": trtllm}[engine](k)
    spec = {"method": "mtp", "num_speculative_tokens": k} | rng.choice([{}, {}, {"rejection_sample_method": "block"}])
    return {"speculative-config": json.dumps(dict(rng.sample(list(spec.items()), len(spec))))}


def generate(rng):
    engine = rng.choice(["vllm", "sglang", "trtllm"])
    config, decode = f"{engine}_config", {"tp": 8} | arguments(rng, engine, 3)
    if engine == "vllm" and rng.random() < 0.3:
        spec = json.loads(decode.pop("speculative-config"))
        decode |= rng.choice([{"speculative-config": spec}, {f"speculative-config.{key}": spec[key] for key in spec}])
    roles = [("prefill", rng.choice([decode, {"tp": 8}, {"tp": 8} | arguments(rng, engine, 1)])), ("decode", decode)]
    backend = [("type", engine), (config, dict(rng.sample(roles, 2)))]
    backend += [
        (f"{role}_environment", rng.choice([{"A": "1"}, {"A": "1"}, {}])) for role, _ in roles if rng.random() < 0.7
    ]
    base = {"name": "job", "model": {"path": "deepseek-v4-pro"}, "backend": dict(rng.sample(backend, len(backend)))}
    if rng.random() < 0.3:
        return base
    document = {"base": base}
    for name in rng.sample("abc", rng.randint(1, 3)):
        options = [
            {"name": "other"},
            {"backend": {"decode_environment": {"A": "2"}}},
            {"backend": {config: {"decode": {"tp": 4}}}},
        ]
        if "speculative-config.method" not in decode:
            options += [{"backend": {config: {"decode": arguments(rng, engine, 2)}}}] * 2
        document[f"override_{name}"] = rng.choice(options)
    if rng.random() < 0.6:
        axis = {"tp": [2, 4]}
        if engine == "vllm" and isinstance(decode.get("speculative-config"), str):
            specs = [arguments(rng, engine, k)["speculative-config"] for k in (2, 3)]
            axis |= rng.choice(
                [{}, {"speculative-config": specs}, {"speculative-config": specs[0]}, {"speculative-config": specs[:1]}]
            )
        elif engine == "sglang":
            axis |= rng.choice([{}, {"speculative-num-steps": [2, 3]}])
        document["zip_override_z"] = {"backend": {config: {"decode": axis}}}
    return document


def draft_length(rest):
    args, spec, _ = rest
    return (
        spec.get("num_speculative_tokens")
        or args.get("speculative-num-steps")
        or args.get("speculative_config", {}).get("max_draft_len")
    )


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), *RARE}))
def test_inject_is_exact_repeatable_and_undone_by_strip(seed):
    rng = random.Random(seed)
    document = generate(rng)
    text = Writer(rng).mapping(document, 0, False).lstrip("\n") + rng.choice(["\n", "\n", "", "\n\n# end"])
    text = rng.choice(["", "", "\ufeff", "---\n"]) + text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))
    path, before = save(text), workers(yaml.safe_load(text))
    selector = rng.choice([None, rng.choice(list(before)).rpartition("/")[0]]) or None
    target, al = f"{path}:{selector}" if selector else path, rng.choice([None, 1.75, 2.5])
    try:
        inject(target, al=al)
    except Refusal as refusal:
        # A zip item cannot take back what base sets, and base is the one being forced.
        assert selector == "base" and "cannot remove" in refusal.cause and path.read_bytes() == text.encode()
        return
    injected = path.read_bytes()
    intent = {}
    for name, (_, rest) in before.items():
        variant = name.rpartition("/")[0]
        length = al or {2: 2.27, 3: 2.49}[draft_length(before[f"{variant}/decode".lstrip("/")][1])]
        intent[name] = length if selector in (None, variant) and length <= (draft_length(rest) or 0) + 1 else None, rest
    assert workers(yaml.safe_load(injected)) == intent
    assert workers(ruamel.yaml.YAML(typ="safe", pure=True).load(injected)) == workers(yaml.safe_load(injected))
    inject(target, al=al)
    assert path.read_bytes() == injected
    strip(rng.choice([path, target]))
    assert path.read_bytes().decode() == text
