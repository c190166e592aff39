"""A rule is one file, which a scan finds."""

import json
import sys

import pytest
from support import ROOT, job, save, vllm

from synthaccept import check
from synthaccept.checking import rules
from synthaccept.checking.rule import all_rules

NEW_RULE = """
from synthaccept.checking.findings import Hit
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedWorker

RULE = Rule(number=99, name="no-image", severity="warning", summary="A worker whose image has no tag")


@RULE.on(CheckedWorker)
def has_no_tag(checked):
    if ":" not in checked.worker.image:
        yield Hit(checked.place, "pin the image")
"""


@pytest.fixture
def new_rule(monkeypatch, tmp_path):
    save(NEW_RULE, "more/no_image.py")
    monkeypatch.setattr(rules, "__path__", [*rules.__path__, str(tmp_path / "more")])
    all_rules.cache_clear()
    yield
    del sys.modules[f"{rules.__name__}.no_image"]
    all_rules.cache_clear()


def test_a_new_file_is_a_new_rule(new_rule):
    (finding,) = check(save(job())).findings

    assert (finding.rule, finding.severity, finding.message) == ("no-image", "warning", "pin the image")


def test_each_rule_has_a_file_of_its_own_name():
    files = {path.stem for path in ROOT.glob("synthaccept/checking/rules/[a-z]*.py")}

    assert files == {rule.name.replace("-", "_") for rule in all_rules()}


def test_no_two_rules_share_a_number():
    numbers = [rule.number for rule in all_rules()]

    assert len(set(numbers)) == len(numbers), f"give the new rule the number {max(numbers) + 1}"


def test_the_settings_schema_lists_every_rule():
    schema = json.loads((ROOT / "synthaccept/schemas/settings.json").read_text())

    listed = schema["properties"]["severity"]["propertyNames"]["enum"]

    assert listed == [rule.name for rule in all_rules()], "list the rules in schemas/settings.json, by their numbers"


@pytest.mark.parametrize("name", [rule.name for rule in all_rules()])
def test_the_docs_list_every_rule(name):
    page = (ROOT / "docs/check.md").read_text()

    assert f"| `{name}` |" in page, "add a row to the table of rules in docs/check.md"


def test_a_record_under_another_name_is_an_error_and_not_a_doubt(run):
    blocked = {"backend": {"vllm_config": {"decode": vllm(rejection_sample_method="block")}}}
    path = save({"base": job(args={"tp": 1}), "override_a": blocked})
    run("inject", path)
    save(path.read_text().replace("\noverride_a:", "\noverride_b:"))

    (finding,) = check(path).findings

    assert finding.rule == "invalid-config"
    assert "under another name" in finding.message
