"""`check --fix` mends what has one right answer, and nothing else."""

import pytest
from support import job, lengths, load, master, opted, save, vllm

from synthaccept.checking import inspector


def test_fix_mends_each_kind_of_fault_in_one_run(run):
    typed = save(job(args=vllm(al=2.49), prefill=vllm(al=2.49)), "typed.yaml")
    injected = save(job(), "injected.yaml")
    run("inject", injected, "--al", "3")
    mapping = save(job(args={"speculative-config": {"method": "mtp", "num_speculative_tokens": 2}}))
    master_path = save(master(opted(2.49)), "master.yaml")
    master_before = master_path.read_text()

    run("check", ".", "--fix")

    assert lengths(typed) == {"prefill": 2.27, "decode": 2.27}
    assert '"al": 2.27' in injected.read_text()
    assert load(mapping) == job()
    assert master_path.read_text() == master_before.replace("2.49", "2.27")


@pytest.mark.parametrize(
    "content",
    [
        job(args=vllm(al=2.61)),
        job(args=vllm(4, 3, method="dspark", draft_sample_method="probabilistic"), model="kimik3"),
    ],
    ids=["the other thinking mode's value", "two curves tie"],
)
def test_fix_leaves_what_has_two_answers(run, content):
    run("check", save(content), "--fix", status=1)

    assert load() == content


def test_fix_does_not_touch_a_script_that_was_edited_meanwhile(run, monkeypatch):
    script = "SGLANG_SIMULATE_ACC_LEN=2.9 sglang serve dsv4 --speculative-algo EAGLE --speculative-num-steps {}\n"
    apply_rules = inspector.apply_rules

    def edit_and_apply_rules(subject):
        save(script.format(2), "serve.sh")
        return apply_rules(subject)

    monkeypatch.setattr(inspector, "apply_rules", edit_and_apply_rules)

    refused = run("check", save(script.format(3), "serve.sh"), "--fix", status=1)

    assert "changed while it was being edited" in refused.stderr


def test_fix_does_not_overwrite_an_edit_made_meanwhile(run, monkeypatch):
    apply_rules = inspector.apply_rules

    def edit_and_apply_rules(subject):
        save(job(name="edited"))
        return apply_rules(subject)

    monkeypatch.setattr(inspector, "apply_rules", edit_and_apply_rules)

    refused = run("check", save(job(args=vllm(al=2.49))), "--fix", status=1)

    assert "changed while it was being edited" in refused.stderr
    assert load() == job(name="edited")
