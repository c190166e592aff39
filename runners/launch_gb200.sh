#!/usr/bin/env bash
# usage: launch_gb200.sh FILE[:SELECTOR] [SRTCTL_ARGUMENT...]
#
# Submits a copy of a recipe, forced or real as the environment says (see `synthaccept hook --help`).
# JOB_NAME names the job. srtctl must be on PATH; this is written for srt-slurm v1.0.31.
set -euo pipefail

# shellcheck source=runners/synthetic_acceptance.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/synthetic_acceptance.sh"

target=${1:?usage: launch_gb200.sh FILE[:SELECTOR] [SRTCTL_ARGUMENT...]}
recipe=${target%:*}
selector=${target#"$recipe"}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT # srtctl keeps its own copy
copy=$scratch/$(basename "$recipe")
cat -- "$recipe" >"$copy"

# srtctl names the Slurm job after RUNNER_NAME, so the arms can be told apart in the queue.
case ${SYNTHETIC_ACCEPTANCE:-}:${EVAL_ONLY:-} in
    *:1 | *:[Tt]* | *:[Yy]* | *:[Oo][Nn]) arm='eval' ;;
    1:* | [Tt]* | [Yy]* | [Oo][Nn]:*) arm=synthetic ;;
    *) arm=as-written ;;
esac
export RUNNER_NAME=${JOB_NAME:-${RUNNER_NAME:-$(basename "${recipe%.*}")-$arm}}

inject_synthetic_acceptance "$copy$selector" "${FRAMEWORK:-}"
srtctl apply -f "$copy$selector" "${@:2}"
