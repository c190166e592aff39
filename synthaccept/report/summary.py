"""The few sentences with which every output opens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED, VERIFIED
from synthaccept.groups import distinct, grouped
from synthaccept.report import notes
from synthaccept.report.failures import what_became_of
from synthaccept.report.model import Comparisons
from synthaccept.report.phrases import MOST_NAMED, shortened
from synthaccept.report.point import E2E_P90, NOT_STATED, Point, excluded, usable
from synthaccept.report.rows import ReportRow
from synthaccept.values import counted

MOST_SENTENCES_OF_A_KIND = 3


def sentences(
    points: Sequence[Point], comparisons: Comparisons, most_ttft_ms: float | None, unread: Sequence[str]
) -> list[str]:
    measured_workloads = {point.workload for point in usable(points)}
    name_workloads = len(measured_workloads) > 1
    at = [row for row in comparisons.at if row["workload"] in measured_workloads]
    return [
        _what_was_compared(points),
        *_answers(at, name_workloads),
        *_fastest_draft_length(comparisons),
        *_gains(points, comparisons.gain, name_workloads),
        " ".join(_what_can_be_trusted(points, most_ttft_ms, unread)),
        *step_cost(comparisons.split),
    ]


def _what_was_compared(points: Sequence[Point]) -> str:
    arms = distinct(point.arm for point in points)
    workloads = distinct(point.workload for point in points)
    topologies = distinct(point.topology for point in points)
    draft_lengths = sorted({point.draft_length for point in points if point.draft_length is not None})

    subject = f"Compared {len(arms)} arms"
    if len(arms) == 1:
        subject = f"Read one arm, {arms[0]},"
    elif len(arms) <= MOST_NAMED:
        subject = f"Compared {', '.join(arms[:-1])} and {arms[-1]}"

    workload = workloads[0] if len(workloads) == 1 else f"{len(workloads):,} workloads"
    extent = f"{counted(len(points), 'point')} on "
    extent += "1 topology" if len(topologies) == 1 else f"{len(topologies):,} topologies"
    if any(draft_lengths):
        extent += f", at k={', '.join(str(k) for k in draft_lengths)}"
    return f"{subject} on {workload}: {extent}."


def _what_can_be_trusted(points: Sequence[Point], most_ttft_ms: float | None, unread: Sequence[str]) -> Iterator[str]:
    """Yield the sentences about verdicts and about what was left out."""
    verdicts = Counter(point.verdict for point in usable(points) if point.draft_length != 0)
    verdicts[MISMATCH] = sum(point.status == MISMATCH for point in points)
    counts = [f"{verdicts[verdict]:,} {verdict}" for verdict in (VERIFIED, UNVERIFIED, MISMATCH) if verdicts[verdict]]
    if counts:
        yield f"Verdicts on acceptance: {', '.join(counts)}."

    failed = excluded(points)
    if failed:
        outcome = what_became_of(failed)
        if verdicts[MISMATCH]:
            outcome += " or mismatched"
        yield f"{len(failed):,} of {counted(len(points), 'point')} {outcome}; the figures leave out every such point."
    else:
        yield "No point failed."

    by_workload = grouped(points, lambda point: point.workload)
    lost = [workload for workload, members in by_workload.items() if not usable(members)]
    if lost:
        lost_points = [point for workload in lost for point in by_workload[workload]]
        yield f"Every point {what_became_of(lost_points)} on {shortened(lost)}."

    too_slow = sum(point.too_slow for point in points)
    if too_slow:
        yield f"The limit of {most_ttft_ms:,g} ms on TTFT keeps {counted(too_slow, 'point')} off the frontiers."
    if unread:
        yield f"{counted(len(unread), 'path')} gave no result, or only a part of one."


def _answers(rows: Sequence[ReportRow], name_workloads: bool) -> Iterator[str]:
    """Yield the best choice at each target speed. A forced arm cannot be shipped, so it is named apart."""
    questions = list(grouped(rows, lambda row: (row["workload"], row["interactivity"])).values())
    for ranking in questions[:MOST_SENTENCES_OF_A_KIND]:
        first = ranking[0]
        start = f"At {first['interactivity']:,g} {_speed_unit(first)}{_on_workload(first, name_workloads)}"

        reaching = [row for row in ranking if row["tput_per_gpu"]]
        forced = [row for row in reaching if row["forced"]]
        others = [row for row in reaching if not row["forced"]]
        if not reaching:
            yield f"{start}, no arm has a point that is fast enough."
        elif not others:
            yield f"{start}, only forced arms have a point that is fast enough. {_best_forced(forced[0])}"
        elif not forced:
            yield f"{start}, {_best_choice(others[0])}"
        else:
            yield f"{start}, {_best_choice(others[0])} {_best_forced(forced[0])}"

    if len(questions) > MOST_SENTENCES_OF_A_KIND:
        yield f"The table of target speeds has {counted(len(questions) - MOST_SENTENCES_OF_A_KIND, 'more answer')}."


def _best_choice(row: ReportRow) -> str:
    kind = "arm" if row["acceptance"] == NOT_STATED else "real arm"
    measured = row["measured"]
    return (
        f"the best {kind} is {_arm(row)}, with {_throughput(row['tput_per_gpu'])} tokens/s per GPU"
        f"{_aside(row['note'])}. Its best measured point is on {measured['topology']} at concurrency "
        f"{measured['concurrency'] or '?'}, with {_throughput(measured['tput_per_gpu'])}."
    )


def _best_forced(row: ReportRow) -> str:
    text = f"The best forced arm is {_arm(row)}, with {_throughput(row['tput_per_gpu'])}{_aside(row['note'])}"
    if row["overstatement"] is None:
        return f"{text}; {row['overstatement_note'] or 'it has no twin'}."

    amount = f"{abs(row['overstatement']):.1%}{_aside(row['overstatement_note'])}"
    verb = "overstates" if row["overstatement"] >= 0 else "understates"
    return f"{text}; on the points that both have, it {verb} its twin by {amount}."


def _fastest_draft_length(comparisons: Comparisons) -> Iterator[str]:
    """Yield which real draft length wins most often, unless the user has asked about a speed."""
    winners = Counter(row["draft_length"] for row in comparisons.best_draft_length if row["among"] == "real")
    if winners and not comparisons.at:
        ((k, wins),) = winners.most_common(1)
        name = f"k={k}" if k else "speculation off"
        yield (
            f"With real acceptance, {name} is fastest for each user at {wins:,} of "
            f"{counted(winners.total(), 'operating point')}; --at X ranks the arms by throughput."
        )


def _gains(points: Sequence[Point], rows: Sequence[ReportRow], name_workloads: bool) -> Iterator[str]:
    if not rows and any(point.forced for point in points):
        yield "No forced point has a measured twin, so no gain is given."

    if len(rows) <= MOST_SENTENCES_OF_A_KIND:
        for row in rows:
            basis = notes.joined([f"median of {counted(row['pairs'], 'pair')}", row["note"]])
            yield (
                f"At equal concurrency{_on_workload(row, name_workloads)}, {_arm(row)} gives {row['gain']:+.1%} "
                f"{_speed_unit(row)} and {row['tput_gain']:+.1%} throughput against {row['baseline']} ({basis})."
            )
        return

    lowest = min(rows, key=lambda row: row["gain"])
    highest = max(rows, key=lambda row: row["gain"])
    with_notes = sum(row["note"] is not None for row in rows)
    text = (
        f"At equal concurrency, the gain in tokens/s per user over an arm's twin runs from {lowest['gain']:+.1%} "
        f"({_arm(lowest)}{_on_workload(lowest, name_workloads)}) to {highest['gain']:+.1%} "
        f"({_arm(highest)}{_on_workload(highest, name_workloads)})."
    )
    if with_notes:
        text += f" See the notes on {with_notes:,} of these {len(rows):,} comparisons."
    yield text


def step_cost(split: Sequence[ReportRow]) -> Iterator[str]:
    """Yield one sentence if the step times of any twins differ beyond their noise."""
    differences = [abs(row["step_ms"] / row["baseline_step_ms"] - 1) for row in split if row["warning"]]
    if differences:
        yield (
            f"Warning: the step time differs between twins by up to {max(differences):.0%}, at {len(differences):,} of "
            f"{counted(len(split), 'pair')}, so acceptance alone does not explain the gap."
        )


def _arm(row: ReportRow) -> str:
    """Return the name of a row's arm, with its draft length unless the name has it."""
    k = f"k={row['draft_length']}"
    if not row["draft_length"] or k in row["arm"].split():
        return str(row["arm"])
    return f"{row['arm']} {k}"


def _on_workload(row: ReportRow, name_workloads: bool) -> str:
    return f" on {row['workload']}" if name_workloads else ""


def _speed_unit(row: ReportRow) -> str:
    if row["x_axis"] == E2E_P90:
        return "tokens/s per user (P90 end to end)"
    return "tokens/s per user"


def _throughput(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _aside(note: str | None) -> str:
    return f" ({note})" if note else ""
