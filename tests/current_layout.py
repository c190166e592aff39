"""Small repositories with agentic keys, in InferenceX's current layout and in that of August 2026."""

from support import KEY, job, save, sglang, vllm

MASTER = "configs/master.yaml"
TARGET = f"{MASTER}:{KEY}"
SINGLE_NODE_RECIPE = "benchmarks/single_node/srt-slurm-recipes/dsv4/recipe.yaml"
MULTI_NODE_RECIPE = "benchmarks/multi_node/srt-slurm-recipes/dsv4/recipe.yaml"
AUGUST_SCRIPT = "benchmarks/multi_node/agentic_srt.sh"
SCRIPTS = {
    "agentic": "benchmarks/srt_agentic.sh",
    "fixed-sequence-single": "benchmarks/single_node/srt_fixed_sequence.sh",
    "fixed-sequence-multi": "benchmarks/multi_node/srt_fixed_sequence.sh",
}
ENTRY = {"model": "deepseek-ai/DeepSeek-V4-Pro", "model-prefix": "dsv4", "precision": "fp4", "runner": "cluster:gb"}


def custom(script):
    return {"type": "custom", "command": f"bash /infmax-workspace/{script}"}


def fragment(args=None, engine="sglang", env=None, **overrides):
    """Return a recipe without a model or a benchmark. As it comes, it drafts 2 tokens on 4 GPUs."""
    if args is None:
        args = sglang(tensor_parallel_size=4)
    role = {"nodes": 1, "args": args, "env": env or {}}
    base = {"schema": 2, "name": "job", "resources": {"gpu_type": "gb200"}, "engine": engine, "roles": {"agg": role}}
    if not overrides:
        return base
    return {"base": base, **overrides}


def variant(conc=None, **args):
    """Return an override with some arguments, which is for one concurrency if that is given."""
    content = {"roles": {"agg": {"args": {name.replace("_", "-"): value for name, value in args.items()}}}}
    if conc:
        content["benchmark"] = {"env": {"CONC": str(conc)}}
    return content


def single_node_cell(**fields):
    return _cell({"tp": 4, "srt-recipe": "recipe.yaml"}, fields)


def multi_node_cell(**fields):
    return _cell({"worker": {"num-worker": 1, "tp": 4}, "srt-recipe": "recipe.yaml"}, fields)


def _cell(own, fields):
    """Return a cell. A field's underscores stand for hyphens, and None leaves it out."""
    cell = {"spec-decoding": "mtp", "conc-list": [4, 8], **own}
    cell |= {name.replace("_", "-"): value for name, value in fields.items()}
    return {name: value for name, value in cell.items() if value is not None}


def save_current(cell, recipe=None, agentic=True, **entry_fields):
    """Save a repository in the current layout, with one cell, and return the path of its recipe."""
    is_multi_node = "tp" not in cell
    workload = {"dram-utilization": 0.8} if agentic else {"isl": 1024, "osl": 256}
    scenario = "agentic-coding" if agentic else "fixed-seq-len"
    entry = ENTRY | {"image": "lmsysorg/sglang:v0.5.21", "framework": "sglang", "multinode": is_multi_node}
    entry |= {"srt-recipe-dir": "dsv4", "scenarios": {scenario: [workload | {"search-space": [cell]}]}}
    save({KEY: entry | {name.replace("_", "-"): value for name, value in entry_fields.items()}}, MASTER)

    for block, script in SCRIPTS.items():
        save({"benchmark": custom(script)}, f"configs/srt-recipes/{block}.yaml")
    return save(recipe or fragment(), MULTI_NODE_RECIPE if is_multi_node else SINGLE_NODE_RECIPE)


def august_recipe(args=None, **benchmark_env):
    """Return a whole schema-1 recipe of an agentic job on 4 + 8 GPUs."""
    recipe = job(args=args or vllm(), benchmark=custom(AUGUST_SCRIPT) | {"env": benchmark_env})
    recipe["resources"]["gpus_per_node"] = 4
    return recipe


def save_august(*settings, recipe=None, key=KEY, **fields):
    """Save a repository in the layout of August, with one agentic cell that has these settings."""
    prefill = {"num-worker": 1, "tp": 4, "additional-settings": [*settings, "CONFIG_FILE=recipe.yaml"]}
    cell = _cell({"prefill": prefill, "decode": {"num-worker": 1, "tp": 8, "ep": 8, "dp-attn": True}}, fields)
    scenarios = {"agentic-coding": [{"dram-utilization": 0.8, "search-space": [cell]}]}
    entry = ENTRY | {"image": "vllm/vllm-openai:v0.27.1", "framework": "dynamo-vllm", "multinode": True, "disagg": True}
    save({key: entry | {"scenarios": scenarios}}, MASTER)
    return save(recipe or august_recipe())


# It stops as InferenceX's script does at 843c6254, and leaves a row where that would. Its figures are made up.
STAND_IN_BENCHMARK = r"""
set -eu
: "${MODEL:?}" "${MODEL_PREFIX:?}" "${FRAMEWORK:?}" "${PRECISION:?}" "${CONC:?}" "${RESULT_FILENAME:?}" "${DURATION:?}"
: "${KV_OFFLOADING:?}" "${KV_OFFLOAD_BACKEND:?}" "${KV_OFFLOAD_BACKEND_METADATA:?}" "${TOTAL_CPU_DRAM_GB:?}"
mkdir -p "$RESULT_DIR/conc_$CONC_LIST"
cat > "$AGENTIC_OUTPUT_DIR/${RESULT_FILENAME}_conc$CONC_LIST.json" <<ROW
{"model": "$MODEL", "conc": $CONC, "scenario_type": "$SCENARIO_TYPE", "is_multinode": $IS_MULTINODE,
 "num_prefill_gpu": $((PREFILL_NUM_WORKERS * PREFILL_TP)), "num_decode_gpu": $((DECODE_NUM_WORKERS * DECODE_TP)),
 "kv_offload_backend": $KV_OFFLOAD_BACKEND_METADATA, "num_requests_successful": 9,
 "request_metrics": {"latency": {"intvty": {"p50": $((800 / CONC))}, "e2e_norm_intvty": {"p90": $((400 / CONC))}},
                     "throughput": {"per_gpu": {"total_tput_tps": $((100 * CONC)), "output_tput_tps": $CONC}}}}
ROW
"""


def plan_agentic_run(run):
    """Plan four agentic jobs that offload their KV cache into the folder `run`, beside a folder `checkout`."""
    save_august(kv_offloading="dram", kv_offload_backend={"name": "hicache"})
    save({"hardware": {"cluster:gb": {"available-cpu-dram-mib": 860_160, "gpus-per-node": 4}}}, "configs/runners.yaml")
    save(STAND_IN_BENCHMARK, f"checkout/{AUGUST_SCRIPT}")
    run("sweep", "plan", TARGET, "-o", "run")
