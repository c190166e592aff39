"""What is particular to an engine from another package. test_matrix.py tests one like the built-in engines."""

import subprocess
import sys

import pytest
from support import job, load, save

from synthaccept import verify

PLUG_IN = """
class Toy(Injector):
    name = "toy"
    title = "Toy"
    server_images = "toys/server"
    variables = ("TOY_AL",)
    log_markers = (b"toy step",)

    def speculation(self, worker):
        return Speculation(worker.key("drafts"), 2, Drafting("mtp"))

    def switch(self, worker):
        if "TOY_AL" in worker.env:
            return Switch((("env", "TOY_AL"),), Decimal(worker.env["TOY_AL"]))

    def force(self, worker, length):
        return [Change(("env", "TOY_AL"), str(length))]

    def limits(self, worker, length):
        return [Limit("warn", "toys break")]

    def read_log(self, lines, run, memory):
        return Counts(drafts=10_000, accepted=12_700)
"""
SHARED_IMPORTS = "from decimal import Decimal\nfrom synthaccept import Change, Drafting, Speculation, Switch\n"
IMPORTS = {
    "public names": "from synthaccept import Counts, Impossible, Injector, Limit, Sample, ServerSetup\n",
    "the first release's modules": (
        "from synthaccept.counts import Counts, Run, Sample, by_index, total\n"
        "from synthaccept.errors import Impossible\n"
        "from synthaccept.injector import Injector, Release, mapping, release, valued, version\n"
        "from synthaccept.model import Key, Limit\n"
        "from synthaccept.values import is_true, number, plain, whole\n"
    ),
}


@pytest.mark.parametrize("imports", IMPORTS)
def test_a_plug_in_with_limits_and_evidence(run, install_plug_in, imports):
    install_plug_in(SHARED_IMPORTS + IMPORTS[imports] + PLUG_IN)

    injected = run("inject", save(job("toy", {"drafts": 2})))
    verdict = verify(save("toy step\n", "server.log"), al=2.27)

    assert "toys break" in injected.stderr
    assert verdict.verdict == "verified"


def test_a_plug_in_that_names_no_start_of_a_launch_gets_the_lines_of_all_writers(install_plug_in):
    reader = """
    def read_log(self, lines, run, memory):
        if b"toy steps have 3 drafts" in lines:
            return Counts(drafts=10_000 * lines.count(b"toy step ended"), accepted=12_700 * 2)
"""
    install_plug_in(SHARED_IMPORTS + IMPORTS["public names"] + PLUG_IN + reader)
    log = save("[main-0] toy steps have 3 drafts\n[worker-0] toy step ended\n[worker-1] toy step ended\n", "server.log")

    assert verify(log, al=2.27).drafts == 20_000


def test_a_plug_in_of_the_first_release_can_be_imported_by_itself():
    """Its own tests do that, before synthaccept has looked for any plug-in."""
    code = SHARED_IMPORTS + IMPORTS["the first release's modules"] + PLUG_IN
    code += "import synthaccept.injector\nprint(issubclass(Toy, synthaccept.injector.Injector))\n"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"


def test_a_plug_in_is_known_by_its_image(run, install_plug_in):
    install_plug_in(SHARED_IMPORTS + IMPORTS["public names"] + PLUG_IN)
    container = {"image": "toys/server:1", "args": ["dsv4"]}
    path = save({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}})

    run("inject", path)

    assert load(path)["spec"]["containers"][0]["env"] == [{"name": "TOY_AL", "value": "2.27"}]


@pytest.mark.parametrize("source", ["import no_such_module", "class Toy: pass"])
@pytest.mark.parametrize("command", ["check recipe.yaml", "strip recipe.yaml", "exec --real --print -- vllm serve"])
def test_a_broken_plug_in_stops_what_would_miss_its_switch(run, install_plug_in, source, command):
    install_plug_in(source)
    save(job(env={"TOY_AL": "3"}))

    assert "the injector toy:Toy failed to load" in run(*command.split(), status=1).stderr


def test_injecting_into_a_recipe_does_not_look_for_plug_ins():
    """That search would take `inject` past its speed target."""
    save(job(prefill={"tp": 8}))
    code = "import sys, synthaccept; synthaccept.inject('recipe.yaml'); print('importlib.metadata' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
