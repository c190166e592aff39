# shellcheck shell=bash
# Source this file, then call, before `srtctl apply`:
#
#     inject_synthetic_acceptance FILE[:SELECTOR] [FRAMEWORK] [OPTION...]
#
# The options are those of `synthaccept hook`, such as --policy and --print-overrides.
# It runs $SYNTHACCEPT, or else this checkout's .venv/bin/synthaccept, or else the one on PATH.

case ${BASH_SOURCE[0]} in
    /*) _synthaccept_script=${BASH_SOURCE[0]} ;;
    *) _synthaccept_script=$PWD/${BASH_SOURCE[0]} ;;
esac

# These three tell whether a settings file may choose the agentic policy. They start no process, and err towards yes.
_synthaccept_agentic_in() {
    local settings=$1/.synthaccept.yaml text=''
    [ -f "$settings" ] || return 1
    [ -r "$settings" ] || return 0
    IFS='' read -r -d '' text <"$settings" || true
    [[ $text == *agentic* ]]
}

# Looks in each folder that the path of a file names.
_synthaccept_agentic_along() {
    local folder=$1
    while [[ $folder == */* ]]; do
        folder=${folder%/*}
        if _synthaccept_agentic_in "$folder"; then return 0; fi
    done
    return 1
}

# Looks in the working directory and above it. $PWD would lead elsewhere behind a symbolic link.
_synthaccept_agentic_here() {
    local folder=.
    until _synthaccept_agentic_in "$folder"; do
        if [ ! -d "$folder/.." ] || [ "$folder" -ef "$folder/.." ]; then return 1; fi
        folder=$folder/..
    done
}

inject_synthetic_acceptance() {
    local value asked='' status=0 program arguments=(-- "$@")
    for value in "$@"; do
        case $value in --*) asked=yes arguments=("$@") ;; esac
    done
    for value in "${SYNTHETIC_ACCEPTANCE:-}" "${EVAL_ONLY:-}"; do
        case $value in
            '' | 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) ;;
            *) asked=yes ;;
        esac
    done
    if [ -z "$asked" ] && ! _synthaccept_agentic_along "${1:-}" && ! _synthaccept_agentic_here; then
        if [ -n "${SYNTHETIC_ACCEPTANCE_LENGTH:-}" ]; then
            echo "warning: SYNTHETIC_ACCEPTANCE_LENGTH is set without SYNTHETIC_ACCEPTANCE=true, so nothing was injected" >&2
        fi
        return 0
    fi
    program=$(dirname "$(readlink -f "$_synthaccept_script")")/../.venv/bin/synthaccept
    [ -x "$program" ] || program=synthaccept

    # Passed by name, since a launcher may have set them without `export`.
    SYNTHETIC_ACCEPTANCE=${SYNTHETIC_ACCEPTANCE:-} SYNTHETIC_ACCEPTANCE_LENGTH=${SYNTHETIC_ACCEPTANCE_LENGTH:-} \
        MODEL_PREFIX=${MODEL_PREFIX:-} THINKING_MODE=${THINKING_MODE:-} FRAMEWORK=${FRAMEWORK:-} \
        NUM_SPEC_TOKENS=${NUM_SPEC_TOKENS:-} EVAL_ONLY=${EVAL_ONLY:-} RUN_EVAL=${RUN_EVAL:-} \
        IS_AGENTIC=${IS_AGENTIC:-} SPEC_DECODING=${SPEC_DECODING:-} AL_GATE=${AL_GATE:-} \
        "${SYNTHACCEPT:-$program}" hook "${arguments[@]}" || status=$?
    if [ "$status" -ne 0 ]; then
        echo "error: synthetic acceptance failed, so nothing is launched" >&2
        case $- in *i*) return "$status" ;; esac # a terminal stays open
        # In a pipeline or $(...), `exit` would end that subshell alone. A script that traps TERM would go on.
        if [ "$BASH_SUBSHELL" -ne 0 ]; then
            if [ -n "$(trap -p TERM)" ]; then kill -KILL $$; else kill -TERM $$; fi
        fi
        exit "$status"
    fi
}
