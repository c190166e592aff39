"""One resolved srt-slurm job, in either schema: its workers, and where each of their settings lives."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags as commandline
from synthaccept.model import (
    AGGREGATED,
    DECODE,
    EVAL_ONLY,
    PREFILL,
    RUN_EVAL,
    Change,
    Remark,
    SettingKey,
    Shadowed,
    Variant,
    Worker,
    changes_in,
    new_values,
)
from synthaccept.text import data
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.values import is_true, whole

ACCURACY_BENCHMARKS = ("lm-eval", "gsm8k", "mmlu", "gpqa", "longbenchv2", "aime")
RECIPE_WIDE = ("environment",)

RecipeData = dict[str, Any]


class Role(NamedTuple):
    name: str
    engine: str
    args: DataPath
    env: DataPath
    extra: DataPath = ("no extra arguments",)


def roles(job: RecipeData) -> list[Role]:
    if isinstance(job.get("roles"), dict):
        return [
            Role(str(name), _engine(get(role, "engine") or job.get("engine")), *paths)
            for name, role in job["roles"].items()
            if isinstance(role, dict)
            for paths in [[("roles", name, part) for part in ("args", "env", "extra_args")]]
        ]
    engine = _engine(job.get("backend"))
    every = (
        Role(name, engine, ("backend", f"{engine}_config", name), ("backend", f"{name}_environment"))
        for name in (PREFILL, DECODE, AGGREGATED)
    )
    return [role for role in every if get(job, *role.args) or get(job, *role.env)]


def misplaced(job: RecipeData) -> Iterator[tuple[str, DataPath]]:
    """Schema-1 blocks that no worker reads. srtctl rejects them."""
    backend, known = mapping_at(job, "backend"), (PREFILL, DECODE, AGGREGATED)
    own = f"{_engine(backend)}_config"
    # Only a key that may be another engine's block is looked up, since looking among the plug-ins is slow.
    for name in sorted(str(key) for key in backend if str(key).endswith("_config") and key != own and backend[key]):
        injector = registry.named(name.removesuffix("_config"))
        if injector and name == f"{injector.name}_config":
            yield f"backend.type is {backend.get('type') or 'not set'}, so srtctl reads {own}, not {name}", (name,)
    for path in (*((own, role) for role in mapping_at(backend, own) if role not in known), ("agg_environment",)):
        if get(backend, *path):
            yield f"srtctl knows no {data.dotted(path)}; its roles are {', '.join(known)}", path


def _engine(block: Any) -> str:
    return str((get(block, "type") if isinstance(block, dict) else block) or registry.default().name).lower()


def variant(
    name: str,
    job: RecipeData,
    locate: Callable[[DataPath], Place],
    duplicates: Callable[[DataPath], Iterable[Shadowed]] = lambda _: (),
) -> Variant:
    workers = tuple(_worker(job, role, locate, duplicates) for role in roles(job))
    names = [get(job, "identity", "model", "repo"), get(job, "model", "path")]
    names += [worker.arg("served-model-name") for worker in workers]
    names += [get(job, block, "served_model_name") for block in ("backend", "engine")]
    models = tuple(dict.fromkeys(name for name in names if isinstance(name, str)))
    accuracy = None
    if (kind := str(get(job, "benchmark", "type")).lower()) in ACCURACY_BENCHMARKS:
        accuracy = Remark(f"the benchmark is {kind}", locate(("benchmark", "type")))
    for path in ((*block, flag) for block in (RECIPE_WIDE, ("benchmark", "env")) for flag in (EVAL_ONLY, RUN_EVAL)):
        if is_true(get(job, *path)):
            accuracy = Remark(f"{path[-1]} is set", locate(path))
    return Variant(name, workers, models, accuracy)


def _extra_flags(job: RecipeData, role: Role) -> list[commandline.Flag]:
    return commandline.parse([str(word) for word in list_at(job, *role.extra)])


def _worker(
    job: RecipeData,
    role: Role,
    locate: Callable[[DataPath], Place],
    duplicates: Callable[[DataPath], Iterable[Shadowed]],
) -> Worker:
    for path in (role.args, role.env, RECIPE_WIDE):
        if not isinstance(get(job, *path), dict | None):
            raise Refusal(f"{data.dotted(path)} is not a mapping", locate(path), "write it as `name: value` lines")
    extra = _extra_flags(job, role)
    args = commandline.arguments(extra, dict(sorted(commandline.present(mapping_at(job, *role.args)).items())))
    own, wide = mapping_at(job, *role.env), mapping_at(job, *RECIPE_WIDE)
    env = {str(name): value for name, value in (own | wide).items() if value is not None}
    images = [get(job, "roles", role.name, "container"), get(job, "model", "container")]
    image = next((image for image in images if isinstance(image, str)), None)
    declared = get(job, "identity", "container", "image")
    if isinstance(declared, str) and ":" not in (image or ""):  # the other is an alias from srtslurm.yaml
        image = declared

    def where(key: SettingKey) -> Place:
        if key[0] == "image":
            return locate(("roles", role.name, "container") if images[0] else ("model", "container"))
        if key[0] == "env":
            return locate((*(RECIPE_WIDE if key[1] in wide else role.env), key[1]))
        words = [flag.indexes[-1] for flag in extra if flag.name in key[1:2]]
        return locate((*role.extra, words[-1]) if words else (*role.args, *key[1:]))

    def shadowed() -> Iterator[Shadowed]:
        for name in (name for name in own if name in wide):
            yield Shadowed(("env", name), own[name], locate((*role.env, name)), "the recipe-wide environment")
        for part, path in (("args", role.args), ("env", role.env), ("env", RECIPE_WIDE)):
            yield from (dead._replace(key=(part, *dead.key)) for dead in duplicates(path))

    schema_1 = role.args[0] == "backend"
    kind = role.name if role.name in (PREFILL, DECODE) else AGGREGATED
    idle = schema_1 and _is_idle(mapping_at(job, "resources"), kind)
    return Worker(role.name, kind, role.engine, args, env, where, image, idle, schema_1, shadowed)


def _is_disaggregated(resources: Mapping[str, Any]) -> bool:
    return any(resources.get(f"{role}_nodes") is not None for role in (PREFILL, DECODE))


def _is_idle(resources: Mapping[str, Any], role: str) -> bool:
    if _is_disaggregated(resources):
        return role == AGGREGATED
    return role != AGGREGATED and resources.get("agg_nodes") is not None


def settings(job: RecipeData, changes: Mapping[str, list[Change]]) -> dict[DataPath, Change]:
    """The paths of the job to set or remove, for changes by role."""
    found: dict[DataPath, Change] = {}
    wide: dict[str, list[tuple[Role, Change]]] = {}
    for role in roles(job):
        mine = changes.get(role.name, [])
        args, extra = mapping_at(job, *role.args), _extra_flags(job, role)
        spelled = {flag.name for flag in extra}
        in_extra = [change for change in changes_in(mine, "args") if change.key[1] in spelled or (extra and not args)]
        if in_extra:
            words = list_at(job, *role.extra)
            edits = commandline.edit([str(word) for word in words], extra, {}, in_extra)
            found[role.extra] = Change(role.extra, edits.applied(words))
        rest = [change for change in changes_in(mine, "args") if change not in in_extra]
        members = [change for change in rest if change.key[2:] and isinstance(args.get(change.key[1]), dict)]
        found |= {(*role.args, *change.key[1:]): change for change in members}
        for name, value in new_values(args, [change for change in rest if change not in members]).items():
            found[(*role.args, name)] = Change(("args", name), value)
        for change in changes_in(mine, "env"):
            if change.key[1] in mapping_at(job, *RECIPE_WIDE):
                wide.setdefault(change.key[1], []).append((role, change))
            else:
                found[(*role.env, change.key[1])] = change
    for name, wishes in wide.items():  # the recipe-wide environment beats every role's
        agreed = len({change.value for _, change in wishes}) == 1
        found[(*RECIPE_WIDE, name)] = wishes[0][1] if agreed else Change(("env", name), None)
        for role, change in wishes:
            if not agreed or name in mapping_at(job, *role.env):
                found[(*role.env, name)] = change
    return found


def applied(job: RecipeData, paths: Mapping[DataPath, Change]) -> RecipeData:
    result: RecipeData = data.copied(job)
    for path, change in paths.items():
        if change.value is None:
            data.drop(result, path)
        else:
            data.put(result, path, change.value)
    return result


def gpus(job: RecipeData) -> tuple[int, int] | None:
    """Prefill and decode GPUs, as srtctl counts them; an aggregated job has all on prefill. None if not stated."""
    resources = mapping_at(job, "resources")
    per_node = whole(resources.get("gpus_per_node", 4))

    def field(role: str, name: str) -> int | None:
        if "roles" in job:
            return whole(get(job, "roles", role, name))
        return whole(resources.get(f"gpus_per_{role}" if name == "gpus" else f"{role}_{name}"))

    @functools.cache
    def per_worker(role: str) -> int:
        shared = (field(role, "nodes") or 0) * (per_node or 0) // (field(role, "workers") or 1)
        borrows = role == DECODE and field(role, "nodes") == 0
        return field(role, "gpus") or (per_worker(PREFILL) if borrows else shared)

    def of(role: str) -> int:
        return per_worker(role) * (field(role, "workers") or int("roles" in job))

    if _is_disaggregated(resources) or get(job, "roles", DECODE):
        return (of(PREFILL), of(DECODE)) if of(PREFILL) and of(DECODE) else None
    count = of("agg") if "roles" in job else (field("agg", "nodes") or 0) * (per_node or 0)
    return (count, 0) if count else None
