"""Print how often `verify` is wrong about simulated runs of each engine. Exit 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).absolute().parent.parent / "tests"))

from simulated_engines.trials import (
    BATCHES,
    DRAWS_TO_SEE_ERROR,
    ERROR,
    EVIDENCE,
    EVIDENCE_OF_REAL_RUNS,
    RANKS,
    Trials,
)

MOST_WRONG = 0.002
FEWEST_CAUGHT = 0.99


def share(trials, verdict):
    return sum(trial.verdict == verdict for trial in trials) / len(trials)


def shapes(trials):
    """Return the shares of the trials that had the shape of a forced run and of a real one, as two cells."""
    return [f"{sum(trial.shape == shape for trial in trials) / len(trials):.1%}" for shape in ("forced", "real")]


def print_row(name, *cells, met=True):
    line = f"{name:38}" + "".join(f"{cell:>13}" for cell in cells)
    if not met:
        line += "  MISSED"
    print(line, flush=True)


def honest_runs(makers, runs):
    """Print the false mismatches. Return the trials of each row that misses the target."""
    print(f"Forced runs, judged against their own AL. Target: at most {MOST_WRONG:.1%} mismatches in each group.")
    print_row("", "runs", "verified", "mismatch", "worst group", "its ranks")

    wrong = []
    for maker in makers:
        groups = {}
        trials = []
        for ranks in RANKS:
            group = [maker.honest(ranks) for _ in range(runs)]
            groups[ranks] = share(group, "mismatch")
            trials += group

        worst = max(groups, key=groups.get)
        met = groups[worst] <= MOST_WRONG
        rates = f"{share(trials, 'verified'):.1%}", f"{share(trials, 'mismatch'):.2%}", f"{groups[worst]:.2%}"
        print_row(maker.evidence.name, len(trials), *rates, worst, met=met)
        if not met:
            wrong += [(maker.evidence, trial) for trial in trials if trial.verdict == "mismatch"]
    return wrong


def wrong_runs(makers, runs):
    """Print how many errors are caught. Return the trials of each row that misses the target."""
    print(f"\nForced runs that are off by {ERROR}, with {DRAWS_TO_SEE_ERROR:,} independent draws or a few more.")
    print(f"Target: at least {FEWEST_CAUGHT:.0%} mismatches on each side.")
    print_row("", "runs", "too low", "too high")

    wrong = []
    for maker in makers:
        low = [maker.wrong(ranks, -ERROR) for ranks in RANKS * runs]
        high = [maker.wrong(ranks, ERROR) for ranks in RANKS * runs]

        caught = share(low, "mismatch"), share(high, "mismatch")
        met = min(caught) >= FEWEST_CAUGHT
        print_row(maker.evidence.name, len(low + high), *(f"{rate:.1%}" for rate in caught), met=met)
        if not met:
            wrong += [(maker.evidence, trial) for trial in low + high if trial.verdict != "mismatch"]
    return wrong


def forced_runs_claiming_real(makers, runs):
    """Print how many forced runs pass as real. Return the trials of each row that misses the target."""
    print(f"\nForced runs, judged as real. Target: at most {MOST_WRONG:.1%} verified.")
    print_row("", "runs", "verified", "mismatch", "shape forced", "shape real")

    wrong = []
    for maker in makers:
        trials = [maker.forced_claiming_real(ranks) for ranks in RANKS * runs]

        met = share(trials, "verified") <= MOST_WRONG
        rates = f"{share(trials, 'verified'):.2%}", f"{share(trials, 'mismatch'):.1%}"
        print_row(maker.evidence.name, len(trials), *rates, *shapes(trials), met=met)
        if not met:
            wrong += [(maker.evidence, trial) for trial in trials if trial.verdict == "verified"]
    return wrong


def real_runs(makers, runs):
    """Print how real runs are judged. Return the trials of each row that misses the target."""
    print(f"\nReal runs, judged as real. Target: at most {MOST_WRONG:.1%} mismatches over all batch sizes.")
    print_row("", "runs", "verified", "mismatch", "shape forced", "shape real")

    def print_trials(name, trials, met=True):
        rates = f"{share(trials, 'verified'):.1%}", f"{share(trials, 'mismatch'):.2%}"
        print_row(name, len(trials), *rates, *shapes(trials), met=met)

    wrong = []
    for maker in makers:
        if maker.evidence not in EVIDENCE_OF_REAL_RUNS:
            continue

        trials = []
        for requests, spread in ("like", 0.0), ("unlike", 0.7):
            for batch in BATCHES:
                group = [maker.real(ranks, batch, spread) for ranks in RANKS * runs]
                print_trials(f"  batch {batch}, {requests} requests", group)
                trials += group

        met = share(trials, "mismatch") <= MOST_WRONG
        print_trials(f"{maker.evidence.name}, all of the above", trials, met)
        if not met:
            wrong += [(maker.evidence, trial) for trial in trials if trial.verdict == "mismatch"]
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="honest runs in each group; the other tables use fewer")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="TEXT", help="take only the evidence with this in its name")
    parser.add_argument("--list", action="store_true", help="list the wrongly judged runs behind each missed target")
    options = parser.parse_args()

    chosen = [evidence for evidence in EVIDENCE if options.only.lower() in evidence.name.lower()]
    if not chosen:
        parser.error(f"no evidence has {options.only!r} in its name")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    with tempfile.TemporaryDirectory() as folder:
        makers = [Trials(evidence, Path(folder), options.seed) for evidence in chosen]
        wrong = honest_runs(makers, options.runs)
        wrong += wrong_runs(makers, max(1, options.runs // 14))
        wrong += forced_runs_claiming_real(makers, max(1, options.runs // 10))
        wrong += real_runs(makers, max(1, options.runs // 25))

    if options.list:
        for evidence, trial in wrong:
            print(f"{evidence.name}: {trial.verdict}: {trial.run}")
    if wrong:
        sys.exit(1)


if __name__ == "__main__":
    main()
