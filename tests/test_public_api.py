"""The names that programs may rely on."""

import importlib
import importlib.metadata
import pkgutil

from support import CAPTURES, job, save, vllm

import synthaccept

FIRST_RELEASE = {
    "Change",
    "Drafting",
    "Injector",
    "Outcome",
    "Refusal",
    "Speculation",
    "Switch",
    "Worker",
    "check",
    "inject",
    "lookup",
    "pair",
    "strip",
    "verify",
}


def test_no_released_name_is_lost():
    assert set(synthaccept.__all__) >= FIRST_RELEASE


def test_dir_lists_the_public_names_alone():
    assert dir(synthaccept) == sorted([*synthaccept.__all__, "__version__"])


def test_the_version_is_the_installed_one():
    assert synthaccept.__version__ == importlib.metadata.version("synthaccept")


def test_no_submodule_replaces_a_public_name():
    for module in pkgutil.walk_packages(synthaccept.__path__, "synthaccept."):
        importlib.import_module(module.name)

    assert [getattr(synthaccept, name).__name__ for name in synthaccept.__all__] == synthaccept.__all__


def test_results_have_public_types():
    save(job(args=vllm(al=2.49)), "wrong.yaml")
    save(job(args=vllm(al=2), model="gpt2"), "no-curve.yaml")

    findings = synthaccept.check(".")
    outcome = synthaccept.strip("wrong.yaml")
    verdict = synthaccept.verify(CAPTURES / "real/server.log", real=True)

    assert type(findings) is synthaccept.Findings
    assert type(findings.findings[0]) is synthaccept.Finding
    assert type(findings.cannot_tell[0]) is synthaccept.CannotTell
    assert type(findings.cannot_tell[0].place) is synthaccept.Place
    assert type(outcome) is synthaccept.Outcome
    assert type(outcome.changes[0]) is synthaccept.EditedWorker
    assert type(verdict) is synthaccept.Verdict
