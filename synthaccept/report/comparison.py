"""What the gap between arms means. All but the uplift rests on step time = TPOT x realised acceptance length."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from synthaccept.report import frontier
from synthaccept.report.point import OK, Point, grouped

Row = dict[str, Any]
UPLIFT_ROWS = 7
LEAST_NOISE = 0.03
"""The difference in step cost that counts as noise where there are no repeats to measure it."""
ASSUMPTION = "the step time and the time to first token stay as measured, at the same concurrency"


def compare(points: Sequence[Point], lengths: Sequence[float]) -> dict[str, list[Row]]:
    good = [point for point in points if point.status == OK]
    matchable = (point for point in good if point.concurrency)
    matched = grouped(matchable, lambda point: (point.run, point.workload, point.topology, point.concurrency)).values()
    return {
        "uplift": list(_uplift(good)),
        "split": [row for group in matched for row in _split(group)],
        "best_draft_length": [row for group in matched for row in _best_draft_length(group)],
        "break_even": [row for group in matched for row in _break_even(group)],
        "projection": [row for point in good for row in _projection(point, lengths)],
    }


def _where(point: Point) -> Row:
    names = ("workload", "arm", "acceptance", "topology", "concurrency")
    return {name: getattr(point, name) for name in names}


def step_ms(point: Point) -> float | None:
    length = point.realised_acceptance_length or point.acceptance_length
    return length and 1000 * length / point.xy[0]


def _uplift(points: Sequence[Point]) -> Iterator[Row]:
    """Only where both frontiers reach: nothing is extrapolated."""
    arms = grouped(points, lambda point: (point.workload, point.arm))
    for (workload, arm), own in arms.items():
        mine, theirs = frontier.line(own), frontier.line(arms.get((workload, own[0].baseline or ""), ()))
        if not theirs:
            continue
        low, high = max(mine[0][0], theirs[0][0]), min(mine[-1][0], theirs[-1][0])
        xs = sorted({x for x, _ in mine + theirs if low <= x <= high})
        for x in sorted({xs[round(row * (len(xs) - 1) / (UPLIFT_ROWS - 1))] for row in range(UPLIFT_ROWS) if xs}):
            heights = frontier.height(mine, x), frontier.height(theirs, x)
            yield {
                "workload": workload,
                "arm": arm,
                "acceptance": ", ".join(dict.fromkeys(point.acceptance for point in own)),
                "baseline": own[0].baseline,
                "interactivity": x,
                "tput_per_gpu": heights[0],
                "baseline_tput_per_gpu": heights[1],
                "uplift": heights[0] / heights[1] - 1,
            }


def _noise(point: Point) -> float:
    """Of a step time, as a share: half the range of its repeats, and the uncertainty of its acceptance length."""
    low, high = point.interactivity_range or (0, 0)
    return math.hypot((high - low) / 2 / point.xy[0], (point.half_width or 0) / (point.realised_acceptance_length or 1))


def _twin(point: Point, others: Sequence[Point]) -> Point | None:
    """The one that drafts as this does, as far as that is known."""
    alike = [other for other in others if len({other.draft_length, point.draft_length} - {None}) < 2]
    alike = [other for other in alike if other.setup == point.setup] or alike
    return alike[0] if len(alike) == 1 else None


def unmatched(points: Sequence[Point]) -> Iterator[str]:
    """Why an arm is not compared with its baseline, where a reader would expect that."""
    arms = grouped((point for point in points if point.status == OK), lambda point: point.arm)
    for arm, own in arms.items():
        for baseline in dict.fromkeys(point.baseline for point in own if point.baseline in arms):
            theirs = arms[baseline or ""]
            mine, others = ({(p.workload, p.topology, p.concurrency) for p in side} for side in (own, theirs))
            if not {key[0] for key in mine} & {key[0] for key in others}:
                named = f"{own[0].workload} against {theirs[0].workload}"
                yield f"{arm} and {baseline} share no workload ({named}); if the model is the same, give --model"
            elif not mine & others:
                named = f"{own[0].topology} against {theirs[0].topology}"
                yield f"{arm} and {baseline} share no topology and concurrency ({named}), so their gap is not split"


def _split(group: Sequence[Point]) -> Iterator[Row]:
    """(1 + gain) = (1 + from acceptance) x (1 + from step cost), for interactivity."""
    by_arm = grouped(group, lambda point: point.arm)
    for point in group:
        base = _twin(point, by_arm.get(point.baseline or "", []))
        if not base or not (step := step_ms(point)) or not (base_step := step_ms(base)):
            continue
        gain, from_cost, excess = point.xy[0] / base.xy[0], base_step / step, step / base_step - 1
        noise = max(LEAST_NOISE, math.hypot(_noise(point), _noise(base)))
        warning = (
            f"{point.arm}, {point.topology}, concurrency {point.concurrency}: a step is {abs(excess):.1%} "
            f"{'longer' if excess > 0 else 'shorter'} than in {base.arm}, beyond the noise of {noise:.1%}, "
            "so acceptance alone does not explain the gap"
        )
        yield _where(point) | {
            "baseline": base.arm,
            "gain": gain - 1,
            "from_acceptance": gain / from_cost - 1,
            "from_step_cost": from_cost - 1,
            "step_ms": step,
            "baseline_step_ms": base_step,
            "noise": noise,
            "warning": warning if abs(excess) > noise else None,
        }


def _best_draft_length(group: Sequence[Point]) -> Iterator[Row]:
    """Among real points, and among those forced to their reference value. A chosen AL says nothing of k."""
    for forced in (False, True):
        speculative = [p for p in group if p.draft_length and p.forced is forced and p.source not in ("--al", "--arm")]
        rivals = speculative + [point for point in group if point.draft_length == 0 and speculative]
        if len({point.draft_length for point in rivals}) > 1:
            best = max(rivals, key=lambda point: point.xy)
            among = "forced to the reference" if forced else "real"
            yield _where(best) | {"among": among, "draft_length": best.draft_length, "interactivity": best.xy[0]}


def _break_even(group: Sequence[Point]) -> Iterator[Row]:
    """The acceptance length at which a speculative step pays for itself."""
    for off in [point for point in group if point.draft_length == 0][:1]:
        for point in group:
            if step := step_ms(point):
                yield _where(point) | {"step_ms": step, "break_even": step * off.xy[0] / 1000}


def _projection(point: Point, lengths: Sequence[float]) -> Iterator[Row]:
    step, most = step_ms(point), (point.draft_length or math.inf) + 1
    default = range(1, min(point.draft_length or 0, 16) + 2) if point.forced and point.draft_length else ()
    for length in lengths or default:
        if step and length <= most:
            tput = None
            if point.ttft_ms and point.osl:  # each user starts a request when the last one ends
                before, after = (point.ttft_ms + (point.osl - 1) * tpot for tpot in (1000 / point.xy[0], step / length))
                tput = point.xy[1] * before / after
            yield _where(point) | {"projected_to": length, "interactivity": 1000 * length / step, "tput_per_gpu": tput}
