"""What each engine prints, built from the formats in its source. `steps[n]` is the steps that accepted n drafts."""


def reaching(steps):
    return [sum(steps[position:]) for position in range(1, len(steps))]


def vllm_metrics(steps, labels='engine="0"', created=None):
    rows = [("drafts_total", "", sum(steps)), ("draft_tokens_total", "", sum(steps) * (len(steps) - 1))]
    rows += [("accepted_tokens_total", "", sum(reaching(steps)))] + [("drafts_created", "", created)] * bool(created)
    rows += [("accepted_tokens_per_pos_total", f',position="{at}"', count) for at, count in enumerate(reaching(steps))]
    return "".join(f"vllm:spec_decode_num_{name}{{{labels}{more}}} {float(value)}\n" for name, more, value in rows)


def vllm_line(steps, drafted=None):
    drafts, accepted = sum(steps), sum(reaching(steps))
    rates = ", ".join(f"{count / drafts:.3f}" for count in reaching(steps))
    return (
        f"(APIServer pid=311) INFO 04-22 19:12:46 [metrics.py:101] SpecDecoding metrics: Mean acceptance length: "
        f"{1 + accepted / drafts:.2f}, Accepted throughput: 1.00 tokens/s, Drafted throughput: 1.00 tokens/s, "
        f"Accepted: {accepted} tokens, Drafted: {drafted or drafts * (len(steps) - 1)} tokens, "
        f"Per-position acceptance rate: {rates}, Avg Draft acceptance rate: 49.7%\n"
    )


def sglang_line(length, batch=32):
    return (
        f"[2026-08-21 10:15:02 DP0 TP0] Decode batch, #running-req: {batch}, #token: 262144, token usage: 0.31, "
        f"accept len: {length:.2f}, accept rate: 0.49, block accept len: 9.00, cuda graph: True, #queue-req: 0\n"
    )


def trtllm_metrics(steps):
    rows = [("drafted", at, sum(steps)) for at in range(len(steps) - 1)]
    rows += [("accepted", at, count) for at, count in enumerate(reaching(steps)) if count]
    return "".join(f'trtllm_spec_decode_{name}_tokens_total{{token_position="{at}"}} {n}.0\n' for name, at, n in rows)


def atom_metrics(steps):
    text = "".join(f'atom:mtp_decode_steps_total{{accepted_tokens="{at}"}} {n}\n' for at, n in enumerate(steps) if n)
    drafted = sum(steps) * (len(steps) - 1)
    return text + f"atom:mtp_accepted_tokens_total {sum(reaching(steps))}\natom:mtp_draft_tokens_total {drafted}\n"


def atom_lines(steps):
    shares = {at: f"{count / sum(steps):.2%}" for at, count in enumerate(steps)}
    rest = (
        f"Average toks/fwd: 2.49, Accepted/Total Draft tokens: {sum(reaching(steps))}/{sum(steps) * (len(steps) - 1)}, "
        f"Acceptance rate: 49.67%, Accepted tokens distribution: {shares}\n"
    )
    return f"[MTP Stats Interval] {rest}[MTP Stats         ] {rest}"
