"""Whether srtctl scrapes a job's metrics, and the keys of each schema that make it do so."""

from __future__ import annotations

from typing import Any

from synthaccept.engine_api.registry import injector_of
from synthaccept.formats.srtslurm import resolved
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.model import Worker
from synthaccept.text.data import get

SCHEMA_1_SCRAPER = "observability.scrape_metrics"
"""srt-slurm v1.0.68 has it. v1.0.31 and version 2 reject it. `observability.enabled` would turn on debug logs too."""
SCHEMA_2_SWITCHES = ("observability.tachometer.enabled", "engine.publish_metrics")
"""Both are on unless a recipe turns them off."""
PLAN_WITH_METRICS = "plan with `--set metrics=true`"


def values_that_scrape(content: RecipeData) -> dict[str, Any]:
    """Return the values, by dotted path, with which srtctl scrapes this recipe's metrics."""
    if resolved.schema(content) == 1:
        return {SCHEMA_1_SCRAPER: True}
    return dict.fromkeys(_turned_off(content), True)


def evidence_advice(content: RecipeData, worker: Worker) -> str | None:
    """Return what to do, if neither a worker's log nor a scrape will show its acceptance."""
    injector = injector_of(worker)
    under_dynamo = get(content, "frontend", "type") in (None, "dynamo")
    is_started_by_dynamo = under_dynamo and not get(content, "dynamo", "sidecar")
    if injector.logs_acceptance(worker) or (is_started_by_dynamo and injector.always_logs_under_dynamo):
        return None
    if not injector.metric_prefixes:
        return injector.evidence_advice

    if resolved.schema(content) == 1:
        return _schema_1_advice(content, worker, under_dynamo)
    return _schema_2_advice(content, worker, under_dynamo)


def _schema_1_advice(content: RecipeData, worker: Worker, under_dynamo: bool) -> str | None:
    """srtctl v1.0.68 scrapes /metrics: of each worker's leader under Dynamo, and otherwise of the frontend alone."""
    injector = injector_of(worker)
    by_hand = f"by hand, {injector.evidence_advice}"
    if not get(content, "observability", "enabled") and not get(content, "observability", "scrape_metrics"):
        return f"{PLAN_WITH_METRICS} (not on srt-slurm v1.0.31); {by_hand}"
    if not under_dynamo:
        return f"srtctl scrapes only the frontend; {by_hand}"
    if injector.metrics_path != "/metrics" and not get(content, "backend", "publish_events_and_metrics"):
        return f"plan with `--set backend.publish_events_and_metrics=true`; {by_hand}"
    return None


def _schema_2_advice(content: RecipeData, worker: Worker, under_dynamo: bool) -> str | None:
    """srtctl 2 scrapes every worker, and turns its metrics on unless the recipe says otherwise."""
    injector = injector_of(worker)
    by_hand = f"by hand, {injector.evidence_advice}"
    is_contradicted = any(
        worker.value(change.key) not in (None, change.value) for change in injector.expose_metrics(worker)
    )
    if _turned_off(content) or is_contradicted:
        return f"{PLAN_WITH_METRICS}; {by_hand}"
    if injector.metrics_path != "/metrics" and not under_dynamo:
        return f"srtctl is not known to scrape {injector.metrics_path}; {by_hand}"
    return None


def _turned_off(content: RecipeData) -> list[str]:
    return [name for name in SCHEMA_2_SWITCHES if get(content, *name.split(".")) is False]
