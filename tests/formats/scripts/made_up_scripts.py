"""Makes up launch scripts. It knows bash and the engines' flags, and nothing of the reader.

The names of its variables say nothing about drafts, so that only following their values gives the right answer.
"""

import random
import re

# A template's `<kind>` is replaced by a random row of that kind. `<v>` is one variable throughout its row.
GRAMMAR = {
    "variable": ["A", "B", "C"],
    "digit": ["1", "2", "3", "4", "5"],
    "number": [
        *["<digit>"] * 4,
        *["$<variable>", "${<variable>}", "${<variable>:-<digit>}", "${WIDTH:-<digit>}", "${D:-<digit>}"],
        *["$((<variable> % 4 + 1))", "$(( ($<variable> + <digit>) / 2 ))", "$((CONC > 8 ? <digit> : <variable>))"],
        *["${LIST[0]}", "${LIST[-1]}", "${#LIST[@]}", "${TABLE[low]}", "${TABLE[$MODE]:-<digit>}"],
        *["$(pick <digit>)", "$(echo $<variable>)", "$(printf %d $<variable>)", "`echo <digit>`"],
    ],
    "test": [
        *['[ "$CONC" -le 8 ]', "[[ $CONC -gt 16 ]]", "(( CONC >= 32 ))", 'test "$CONC" -eq 4'],
        *['[ "${EVAL_ONLY:-false}" = true ]', '[[ "$EVAL_ONLY" != "true" ]]', '[ "$MODE" = low ]'],
        *['[ -z "${WIDTH:-}" ]', '[ -n "${D:-}" ]', "[ $<variable> -gt 2 ]", "[[ $<variable> == [12] ]]"],
        *["is_small", "! is_small", "[[ $MODE == high && $CONC -lt 32 ]]", "(( <variable> % 2 ))"],
    ],
    "simple": [
        *["<v>=<number>"] * 5,
        *['export <v>="<number>"', "export <v>", "export -n <v>", "D=<number>", "unset D", ': "${D:=<digit>}"'],
        *["(( <v> += 1 ))", "((++<v>))", "((<v>++))", "let <v>=<v>+1", "printf -v <v> %s <number>"],
        *["printf -v '<v>' %d <number>", 'echo "now $((<v> += 1))"', "export <v>=<digit> D=$<v>", "<v>=<digit> true"],
        *["LIST+=(<number>)", "LIST=(<number> <number>)", "LIST[0]=<number>", "TABLE[low]=<number>"],
        *["first <number>", "second <number>", "<v>=<digit> second <digit>", "quietly first <digit>", "$STEP <digit>"],
        *["STEP=second", "AL=1.<digit>", 'AL="1.$<variable>"', 'MORE="$MORE --seed <number>"', "MORE="],
        *['source "$(dirname "$0")/lib.sh"', "<noise>", "<noise>"],
    ],
    "noise": [
        *['echo "A=$A; B=9"', "mkdir -p logs", "PORT=$((8000 + <digit>))", "set -o pipefail", "export HF_HOME=/none"],
        *["ask A=9 > /dev/null", "NOW=$(ask now)", "echo done >&2", "trap 'echo bye' EXIT", "echo 'C=9' >> notes"],
    ],
    "unfollowable": ['eval "<v>=<digit>"', "<v>=$(ask <digit>)", "read -r <v> < <(ask <digit>)", "MORE=`ask --seed 1`"],
    "compound": [
        "if <test>; then\n<block>\nfi",
        "if <test>; then\n<block>\nelse\n<block>\nfi",
        "if <test>; then <simple>; elif <test>; then <simple>; else <simple>; fi",
        'if [ -z "${D:-}" ]; then D=<digit>; fi',
        "<test> && <simple>",
        "<test> || {\n<block>\n}",
        "<test> && <simple> || <simple>",
        'case "$MODE" in\nlow) <simple> ;;\nmid | high)\n<block>\n;;\nesac',
        "case $CONC in 4 | 8) <simple> ;; *) <simple> ;; esac",
        "for <v> in 1 <number>; do\n<block>\ndone",
        "for i in 1 2 3; do\n<block>\n<test> && <jump>\n<simple>\ndone",
        "for i in 1 2; do\nfor j in 1 2; do <test> && <jump> 2; done\n<block>\ndone",
        "for ((n = 0; n < 2; n++)); do <simple>; done",
        "m=0\nwhile [ $m -lt 2 ]; do m=$((m + 1)); <simple>; done",
        "(\n<block>\n)",
        "echo x | { <simple>; }",
        "# A=9 is too much\n<simple> # B=9",
    ],
    "jump": ["break", "continue"],
    "in_function": [
        *["<v>=$1", "<v>=$1", "local <v>=$1", "local <v>=<digit> D=$<v>", "<test> && return", "<v>=<number>"],
        *["if <test>; then local <v>=$1; else <v>=<digit>; fi", "( <v>=$1; return )", "D=${2:-$1}", "LIST+=($1)"],
    ],
    "functions": [
        "first() {\n<in_function>\n<in_function>\n}\nfunction second {\n<in_function>\n<in_function>\nfirst $1\n}",
        "first() { <in_function>; }\nif <test>; then\nsecond() { <in_function>; }\nelse\nsecond() { B=$1; }\nfi",
    ],
    "printer": [
        'if <test>; then echo "$1"; else echo <digit>; fi',
        "<test> && { echo $1; return; }; echo $<variable>",
        "local A=$1; echo chosen >&2; printf '%s\\n' $((A + 1))",
    ],
    "forces": ['[ "${EVAL_ONLY:-false}" != true ]', '[[ "$EVAL_ONLY" != "true" ]]', "true", "<test>"],
    "json": [
        r"""SPEC="{\"method\": \"mtp\", \"num_speculative_tokens\": <number>$FORCED}" """,
        r"""SPEC='{"method": "mtp", "num_speculative_tokens": '"<number>$FORCED"'}'""",
        r"""SPEC=$(printf '{"method": "mtp", "num_speculative_tokens": %d%s}' <number> "$FORCED")""",
        r"""printf -v SPEC '{"method":"mtp","num_speculative_tokens":%s%s}' "<number>" "$FORCED" """,
        'SPEC=$(cat <<EOF\n{"method": "mtp", "num_speculative_tokens": <number>$FORCED}\nEOF\n)',
    ],
    "length": ["$AL", "1.<digit>", "${AL:-1.5}", """$(awk -v al="$AL" 'BEGIN { printf "%.2f", (al + 1) / 2 }')"""],
    "vllm": [
        "FORCED=\nif <forces>; then\n"
        r"""FORCED=", \"rejection_sample_method\": \"synthetic\", \"synthetic_acceptance_length\": <length>" """
        "\nfi\n<json>\n<statement>\n<vllm_start>"
    ],
    "vllm_start": [
        '<wrapper>vllm serve m --port "$PORT" --speculative-config "$SPEC" $MORE<ending>',
        'CMD=(vllm serve m)\n<test> && CMD+=(--speculative-config "$SPEC")\n<statement>\n<wrapper>"${CMD[@]}"<ending>',
        'serve() { vllm serve m "$@"; }\nserve --speculative-config "$SPEC"<ending>',
        """export SPEC\nbash -c 'vllm serve m --seed "${A:-0}" --speculative-config "$SPEC"'""",
    ],
    "sglang": [
        "<forces> && export SGLANG_SIMULATE_ACC_LEN=<length>\n<statement>\n<sglang_start>",
        "export SGLANG_SIMULATE_ACC_LEN=<length>\n<forces> || unset SGLANG_SIMULATE_ACC_LEN\n<sglang_start>",
        "<forces> && export SGLANG_SIMULATE_ACC_LEN\nSGLANG_SIMULATE_ACC_LEN=<length>\n<sglang_start>",
        "SGLANG_SIMULATE_ACC_LEN=<length> sglang serve <sglang_flags>",
        'VARS=()\n<forces> && VARS+=("SGLANG_SIMULATE_ACC_LEN=$AL")\nenv "${VARS[@]}" sglang serve <sglang_flags>',
    ],
    "sglang_flags": ["--model-path m --speculative-algorithm EAGLE --speculative-num-steps <number>"],
    "sglang_start": [
        "<wrapper>sglang serve \\\n  <sglang_flags> $MORE<ending>",
        'FLAGS="<sglang_flags>"\n<statement>\n<wrapper>sglang serve $FLAGS<ending>',
        'bash -c "sglang serve <sglang_flags>"',
        "bash -c 'sglang serve --model-path m --speculative-algorithm EAGLE --speculative-num-steps ${B:-1}'",
        "if <test>; then\nsglang serve <sglang_flags>\nelse\nsglang serve --model-path m\nfi",
        "for A in 1 2; do\n<simple>\nsglang serve <sglang_flags>\ndone",
    ],
    "trtllm": [
        "FILE=<file>\n<config>\n<statement>\n<forces> && export TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS=<tokens>\n"
        '<wrapper>trtllm-serve m --extra_llm_api_options "$FILE"<ending>'
    ],
    "file": ["extra.yaml", "$(mktemp)", "options-$CONC.yml", "options"],
    "config": [
        'cat > "$FILE" <<EOF\nspeculative_config:\n  decoding_type: MTP\n  max_draft_len: <number>\nEOF',
        "cat <<'EOF' > $FILE\nspeculative_config:\n  decoding_type: MTP\nEOF\n"
        'echo "  max_draft_len: <number>" >> $FILE',
        'echo "max_batch_size: $CONC" > $FILE\nif <test>; then\ncat >> $FILE <<-EOF\n\tspeculative_config:\n'
        "\t  decoding_type: MTP\n\t  max_draft_len: <number>\n\tEOF\nfi",
        r"printf 'speculative_config:\n  decoding_type: MTP\n  max_draft_len: %s\n' <number> | tee $FILE",
    ],
    "tokens": ["0.<digit>", """$(awk "BEGIN { print $AL - 1 }")"""],
    "wrapper": ["", "", "", "env A=9 ", "quietly ", "exec "],
    "ending": ["", " > server.log 2>&1 &\nwait", " 2>&1 | tee server.log"],
    "server": ["<vllm>", "<sglang>", "<trtllm>"],
    "script": [
        """#!/bin/bash
A=<digit> B=<digit>
C=${WIDTH:-<digit>}
AL=1.<digit>
PORT=8000
STEP=first
MORE=""
LIST=(<digit> <digit>)
declare -A TABLE=([low]=<digit> [high]=<digit>)
is_small() { [ "$CONC" -lt 16 ]; }
quietly() { "$@" 2> /dev/null; }
pick() { <printer>; }
<functions>
<block>
<block>
<server>
"""
    ],
    "library": ["<v>=<number>\n", "<test> && return\n<v>=<number>\n", "first() { <in_function>; }\nD=<digit>\n"],
}
DEEPEST = 3


def script_and_library(seed):
    """Return a script, and the `lib.sh` that it may source."""
    chance = random.Random(seed)
    return _made_up("script", chance, 0), _made_up("library", chance, 0)


def environments(seed):
    """Return the variables of a few jobs."""
    chance = random.Random(seed)
    jobs = []
    for concurrency, is_evaluation in zip(chance.sample([4, 8, 16, 64], 3), ["false", "false", "true"], strict=True):
        job = {"CONC": str(concurrency), "EVAL_ONLY": is_evaluation, "MODE": chance.choice(["low", "mid", "high"])}
        jobs.append(job | {"WIDTH": chance.choice(["", "", "2"]), "D": ""})
    return jobs


def mutated(text, chance):
    """Return a script with a few random edits. It may do anything, so it must never be run."""
    signs = [
        *"\"'`$(){}[]<>|&;#\\\n=-*!@:%/0é\0",
        "$(",
        "${",
        "$((",
        "<<",
        " in ",
        "fi",
        "done",
        "99999999999999999999",
    ]
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(text))
        elsewhere = chance.randrange(len(text))
        new = chance.choice(["", chance.choice(signs), text[elsewhere : elsewhere + chance.randint(1, 30)]])
        text = text[:start] + new + text[start + chance.choice([0, 0, 1, 2, 8]) :]
    return text


def _made_up(kind, chance, depth):
    if kind == "block":
        return "\n".join(_made_up("statement", chance, depth) for _ in range(chance.randint(1, 3)))
    if kind == "statement":
        weights = {"simple": 50, "compound": 15 * (DEEPEST - depth), "unfollowable": 1}
        (kind,) = chance.choices(list(weights), list(weights.values()))
        depth += 1

    template = chance.choice(GRAMMAR[kind]).replace("<v>", chance.choice(GRAMMAR["variable"]))
    return re.sub(r"<([a-z_]+)>", lambda slot: _made_up(slot[1], chance, depth), template)
