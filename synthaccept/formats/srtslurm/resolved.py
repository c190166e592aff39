"""Reads the workers of a resolved recipe, which is one whose overrides and `sweep:` have been worked in.

The two schemas keep a role's arguments and variables in different places:

    backend:                               roles:
      type: vllm                             decode:
      vllm_config:                             engine: vllm
        decode: {...}                          args: {...}
      decode_environment: {...}                env: {...}
                                               extra_args: [...]
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags
from synthaccept.formats.flags import Flag
from synthaccept.formats.srtslurm import resources
from synthaccept.model import (
    AGGREGATED,
    DECODE,
    EVAL_ONLY,
    IMAGE,
    PREFILL,
    RUN_EVAL,
    Remark,
    SettingKey,
    Shadowed,
    Variant,
    Worker,
)
from synthaccept.text import data
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.values import is_true

SCHEMA_1_ROLES = (PREFILL, DECODE, AGGREGATED)
ACCURACY_BENCHMARKS = ("lm-eval", "gsm8k", "mmlu", "gpqa", "longbenchv2", "aime")
RECIPE_WIDE_ENV: DataPath = ("environment",)
"""The variables that srtctl gives to every role. They override a role's own."""

RecipeData = dict[str, Any]
LocatePath = Callable[[DataPath], Place]
"""Returns where the file spells a path of the resolved recipe."""
FindDuplicates = Callable[[DataPath], Iterable[Shadowed]]
"""Returns the entries that the mapping at a path of the resolved recipe has lost to duplicate keys."""


class Role(NamedTuple):
    """Where a resolved recipe keeps the settings of one worker."""

    name: str
    engine: str
    schema: int
    args_path: DataPath
    env_path: DataPath
    extra_args_path: DataPath = ()
    """It leads to a list of further words for the command line. Only schema 2 has one."""

    def extra_words(self, content: RecipeData) -> list[str]:
        return [str(word) for word in list_at(content, *self.extra_args_path)]

    def extra_flags(self, content: RecipeData) -> list[Flag]:
        return flags.parse(self.extra_words(content))


class MisplacedBlock(NamedTuple):
    """A block of a schema-1 recipe that no worker reads. srtctl rejects it."""

    cause: str
    path: DataPath


def variant(name: str, content: RecipeData, locate: LocatePath, duplicates: FindDuplicates = lambda _: ()) -> Variant:
    """Return the variant that a resolved recipe launches."""
    workers = tuple(_RoleReader(content, role, locate, duplicates).worker() for role in roles(content))
    models = _models(content, workers)

    doubts = []
    for worker in workers:
        doubts += _unread_config_files(worker)
    workers = tuple(worker._replace(models=models) for worker in workers)
    return Variant(name, workers, models, _accuracy(content, locate), doubts=tuple(doubts))


def setting_paths(content: RecipeData, role: Role, key: SettingKey) -> list[DataPath]:
    """Return each path at which a resolved recipe may spell a setting of a role."""
    section, name, *_members = key
    if section == "env":
        return [(*role.env_path, name), (*RECIPE_WIDE_ENV, name)]
    if flags.named(role.extra_flags(content), name):
        return [role.extra_args_path]
    return [(*role.args_path, name)]


def schema(content: RecipeData) -> int:
    """Return the schema whose layout a recipe has, which is 1 or 2."""
    return 2 if isinstance(content.get("roles"), dict) else 1


def roles(content: RecipeData) -> list[Role]:
    if schema(content) == 2:
        return _schema_2_roles(content)
    return _schema_1_roles(content)


def misplaced(content: RecipeData) -> Iterator[MisplacedBlock]:
    """Yield each block under `backend` that is for another engine, or for a role that srtctl does not know."""
    backend = mapping_at(content, "backend")
    engine_block = f"{_engine(backend)}_config"

    for name in sorted(backend, key=str):
        if name != engine_block and backend[name] and _is_engine_block(str(name)):
            stated_type = backend.get("type") or "not set"
            cause = f"backend.type is {stated_type}, so srtctl reads {engine_block}, not {name}"
            yield MisplacedBlock(cause, ("backend", name))

    unknown_paths: list[DataPath] = []
    for role_name in mapping_at(backend, engine_block):
        if role_name not in SCHEMA_1_ROLES:
            unknown_paths.append((engine_block, role_name))
    unknown_paths.append(("agg_environment",))

    for path in unknown_paths:
        if get(backend, *path):
            cause = f"srtctl knows no {data.dotted(path)}; its roles are {', '.join(SCHEMA_1_ROLES)}"
            yield MisplacedBlock(cause, ("backend", *path))


def _schema_1_roles(content: RecipeData) -> list[Role]:
    """Return the roles that have any argument or variable."""
    engine = _engine(content.get("backend"))
    described = []
    for name in SCHEMA_1_ROLES:
        args_path = ("backend", f"{engine}_config", name)
        env_path = ("backend", f"{name}_environment")
        if get(content, *args_path) or get(content, *env_path):
            described.append(Role(name, engine, schema=1, args_path=args_path, env_path=env_path))
    return described


def _schema_2_roles(content: RecipeData) -> list[Role]:
    described = []
    for name, block in content["roles"].items():
        if isinstance(block, dict):
            role = Role(
                name=str(name),
                engine=_engine(block.get("engine") or content.get("engine")),
                schema=2,
                args_path=("roles", name, "args"),
                env_path=("roles", name, "env"),
                extra_args_path=("roles", name, "extra_args"),
            )
            described.append(role)
    return described


def _engine(stated: Any) -> str:
    """Return the engine that a `backend` or `engine` names. That is a name, or a mapping with the name as its type."""
    if isinstance(stated, dict):
        stated = stated.get("type")
    return str(stated or registry.default().name).lower()


def _is_engine_block(key: str) -> bool:
    if not key.endswith("_config"):  # this test comes first, since looking among the plug-ins is slow
        return False
    injector = registry.named(key.removesuffix("_config"))
    return injector is not None and key == f"{injector.name}_config"


def _models(content: RecipeData, workers: Iterable[Worker]) -> tuple[str, ...]:
    """Return what the recipe calls the model, with the most trusted name first."""
    names = [get(content, "identity", "model", "repo"), get(content, "model", "path")]
    for worker in workers:
        names.append(worker.arg("served-model-name"))  # a flag of vLLM and SGLang
    names.append(get(content, "backend", "served_model_name"))
    names.append(get(content, "engine", "served_model_name"))
    return tuple(dict.fromkeys(name for name in names if isinstance(name, str)))


def _unread_config_files(worker: Worker) -> list[Remark]:
    """Return a doubt for each config file that a worker is given. It lies in the container, or on the cluster."""
    injector = registry.named(worker.engine)
    if injector is None:
        return []

    doubts = []
    for flag in worker.spellings(*injector.config_flags):
        doubts.append(Remark(f"the config file {worker.args[flag]} is not followed", worker.locate(("args", flag))))
    return doubts


def _accuracy(content: RecipeData, locate: LocatePath) -> Remark | None:
    """Return what makes the recipe an accuracy run, if it is one. Of several causes, the last is given."""
    accuracy = None
    benchmark = str(get(content, "benchmark", "type")).lower()
    if benchmark in ACCURACY_BENCHMARKS:
        accuracy = Remark(f"the benchmark is {benchmark}", locate(("benchmark", "type")))

    for env_path in (RECIPE_WIDE_ENV, ("benchmark", "env")):
        for name in (EVAL_ONLY, RUN_EVAL):
            if is_true(get(content, *env_path, name)):
                accuracy = Remark(f"{name} is set", locate((*env_path, name)))
    return accuracy


class _RoleReader:
    """Reads one role as a worker, and answers that worker's questions about the file."""

    def __init__(self, content: RecipeData, role: Role, locate: LocatePath, duplicates: FindDuplicates) -> None:
        self._content = content
        self._role = role
        self._locate = locate
        self._duplicates = duplicates

        self._args = self._mapping(role.args_path)
        self._role_env = self._mapping(role.env_path)
        self._recipe_wide_env = self._mapping(RECIPE_WIDE_ENV)
        self._extra_flags = role.extra_flags(content)
        self._injector = registry.named(role.engine)

    def worker(self) -> Worker:
        # srtctl sorts the arguments by name. The extra words follow them, and so override them.
        sorted_args = dict(sorted(flags.present(self._args).items()))
        merged_env = self._role_env | self._recipe_wide_env
        if self._injector and get(self._content, "frontend", "type") in (None, "dynamo"):
            sorted_args = flags.from_variables(self._injector, merged_env) | sorted_args

        worker_role = AGGREGATED
        if self._role.name in (PREFILL, DECODE):
            worker_role = self._role.name

        return Worker(
            name=self._role.name,
            role=worker_role,
            engine=self._role.engine,
            args=flags.arguments(self._extra_flags, weaker=sorted_args),
            env={str(name): value for name, value in merged_env.items() if value is not None},
            locate=self._locate_setting,
            image=self._image(),
            idle=self._role.schema == 1 and resources.is_idle(self._content, worker_role),
            mangles_mappings=True,
            shadowed=self._shadowed,
        )

    def _mapping(self, path: DataPath) -> dict[Any, Any]:
        """Return the mapping at a path, or an empty one if nothing is there. Refuse any other value."""
        value = get(self._content, *path)
        if value is None:
            return {}
        if not isinstance(value, dict):
            cause = f"{data.dotted(path)} is not a mapping"
            raise Refusal(cause, self._locate(path), "write it as `name: value` lines")
        return value

    def _image(self) -> str | None:
        container = get(self._content, "roles", self._role.name, "container")
        if not isinstance(container, str):
            container = get(self._content, "model", "container")
        if isinstance(container, str) and ":" in container:
            return container

        # A container without a tag is an alias from srtslurm.yaml. The recipe may declare the image behind it.
        declared = get(self._content, "identity", "container", "image")
        if isinstance(declared, str):
            return declared
        if isinstance(container, str):
            return container
        return None

    def _locate_setting(self, key: SettingKey) -> Place:
        return self._locate(self._path_of(key))

    def _path_of(self, key: SettingKey) -> DataPath:
        """Return the path of the value that is in force for a setting, or where that value would stand."""
        role = self._role
        if key == IMAGE:
            if get(self._content, "roles", role.name, "container"):
                return ("roles", role.name, "container")
            return ("model", "container")

        section, *names = key
        if section == "env":
            if names[0] in self._recipe_wide_env:
                return (*RECIPE_WIDE_ENV, names[0])
            return (*role.env_path, names[0])

        if names:
            extra_flags = flags.named(self._extra_flags, names[0])
            if extra_flags:
                return (*role.extra_args_path, extra_flags[-1].indexes[-1])

            variable = self._injector and flags.variable_for(self._injector, names[0])
            if variable and names[0] not in self._args:
                return self._path_of(("env", variable))
        return (*role.args_path, *names)

    def _shadowed(self) -> Iterator[Shadowed]:
        role = self._role
        for name, value in self._role_env.items():
            if name in self._recipe_wide_env:
                place = self._locate((*role.env_path, name))
                yield Shadowed(("env", name), value, place, "the recipe-wide environment")

        for section, path in (("args", role.args_path), ("env", role.env_path), ("env", RECIPE_WIDE_ENV)):
            for lost in self._duplicates(path):
                yield lost._replace(key=(section, *lost.key))
