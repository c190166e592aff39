#!/usr/bin/env bash
# usage: launch_gb200.sh [--policy NAME] FILE[:SELECTOR] [SRTCTL_ARGUMENT...]
#
# Submits a copy of a recipe, forced or real as the environment says (see `synthaccept hook --help`).
# JOB_NAME names the job. srtctl must be on PATH; this is written for srt-slurm v1.0.31.
set -euo pipefail

# shellcheck source=runners/synthetic_acceptance.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/synthetic_acceptance.sh"

usage='usage: launch_gb200.sh [--policy NAME] FILE[:SELECTOR] [SRTCTL_ARGUMENT...]'
policy=()
case ${1:-} in
    --policy) policy=(--policy "${2:?$usage}") && shift 2 ;;
    --policy=*) policy=("$1") && shift ;;
esac
target=${1:?$usage}
recipe=${target%:*}
selector=${target#"$recipe"}

# The hook finds the recipe's own settings, and with them its policy, only if the copy lies below them.
if _synthaccept_agentic_along "$recipe"; then
    scratch=$(mktemp -d -p "$(dirname -- "$recipe")" .launch.XXXXXX)
else
    scratch=$(mktemp -d)
fi
trap 'rm -rf "$scratch"' EXIT # srtctl keeps its own copy
copy=$scratch/$(basename "$recipe")
cat -- "$recipe" >"$copy"

if [ ${#policy[@]} -gt 0 ] || _synthaccept_agentic_along "$recipe" || _synthaccept_agentic_here; then
    # The recipe has a say under the agentic policy, so only the hook knows the arm.
    inject_synthetic_acceptance "$copy$selector" "${FRAMEWORK:-}" ${policy[@]+"${policy[@]}"} --json >"$copy.json"
    case $(<"$copy.json") in
        *'"acceptance_length": '[0-9]*) arm=synthetic ;;
        *'"acceptance_length": null'*) arm=stripped ;;
        *) arm=as-written ;;
    esac
else
    inject_synthetic_acceptance "$copy$selector" "${FRAMEWORK:-}"
    case ${SYNTHETIC_ACCEPTANCE:-} in
        1 | [Tt]* | [Yy]* | [Oo][Nn]) arm=synthetic ;;
        *) arm=as-written ;;
    esac
fi
case ${EVAL_ONLY:-} in
    1 | [Tt]* | [Yy]* | [Oo][Nn]) arm='eval' ;;
esac

# srtctl names the Slurm job after RUNNER_NAME, so the arms can be told apart in the queue.
export RUNNER_NAME=${JOB_NAME:-${RUNNER_NAME:-$(basename "${recipe%.*}")-$arm}}
srtctl apply -f "$copy$selector" "${@:2}"
