import re
import shutil
from pathlib import Path

import pytest
from support import KEY, SHARED, job, load, master, needs_shared, opted, save, vllm

TWIN, PLAIN = f"{KEY}-nosynthetic", ["CONFIG_FILE=recipe.yaml"]
TEXT = """\
other: {a: 1}  # stays
key:
  model-prefix: dsv4
  scenarios:
    fixed-seq-len:
    - search-space:
      # The only cell.
      - spec-decoding: mtp
        prefill:
          additional-settings:
          - 'CONFIG_FILE=recipe.yaml'
        decode: &shape {tp: 8}
"""
LOG = "- config-keys:\n    - other\n  description: [x]\n  pr-link: XXX\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_bytes_that_pair_writes(run, newline):
    save(job()), save(LOG, "perf-changelog.yaml")
    path = save((TEXT + "\n# next\nlast: *shape").replace("\n", newline), "configs/master.yaml")
    assert "+key-nosynthetic:" in run("pair", path, "key", "--diff").stdout
    for _ in range(2):
        run("pair", path, "key", "--pr-link", "https://example.org/pull/1")
    forced = TEXT.replace(
        "- 'CONFIG",
        "- 'SYNTHETIC_ACCEPTANCE=true'\n          - 'SYNTHETIC_ACCEPTANCE_LENGTH=2.27'\n          - 'CONFIG",
    )
    twin = "\nkey-nosynthetic:" + TEXT.partition("key:")[2].replace("&shape ", "")
    assert path.read_bytes().decode() == (forced + twin + "\n# next\nlast: *shape").replace("\n", newline)
    assert Path("perf-changelog.yaml").read_text() == LOG + (
        "\n- config-keys:\n    - key\n    - key-nosynthetic\n  description:\n"
        '    - "Force the acceptance length to 2.27, beside a baseline at real acceptance"\n'
        "  pr-link: https://example.org/pull/1\n"
    )


def test_a_stale_value_and_twin_are_refreshed(run):
    save(job()), save("", "perf-changelog.yaml")
    run(
        "pair", save(master(opted(2.49)) | master(PLAIN, key=TWIN, image="old"), "m.yaml"), KEY, "--pr-link", "a: b\n#c"
    )
    assert load("m.yaml") == master(opted()) | master(PLAIN, key=TWIN)
    assert load("perf-changelog.yaml")[0]["pr-link"] == "a: b\n#c"


def test_al_serves_a_cell_whose_recipe_is_elsewhere(run):
    assert "unchecked" in run("pair", save(master(PLAIN), "m.yaml"), KEY, "--al", "2.5").stderr
    assert load("m.yaml") == master(opted(2.5)) | master(PLAIN, key=TWIN)


def test_a_key_that_shares_its_cells_gets_a_copy(run):
    save(job()), save(TEXT.replace("  scenarios:", "  scenarios: &all") + "last: {scenarios: *all}\n", "m.yaml")
    before = load("m.yaml")
    assert "is now a copy" in run("pair", "m.yaml", "key").stderr
    assert load("m.yaml")["last"] == before["last"] and load("m.yaml")["key-nosynthetic"] == before["key"]


def single(**cell):
    return {KEY: {"scenarios": {"fixed-seq-len": [{"search-space": [cell]}]}}}


@pytest.mark.parametrize(
    ("content", "recipe", "key", "message"),
    [
        (single(tp=8), job(), KEY, "synthaccept exec"),
        (single(prefill={}), job(), KEY, "nothing to force"),
        (master(PLAIN), job(args=vllm(al=2.27)), KEY, "itself forced"),
        (master(["CONFIG_FILE=absent.yaml"]), job(), KEY, "cannot find the cell's recipe"),
        (master(PLAIN), job(), "dsv4", f"the closest are {KEY}"),
        (master(PLAIN, key=TWIN), job(), TWIN, "is a baseline"),
        (master(PLAIN), job(model="glm5.2"), KEY, "different curves"),
        (master(PLAIN), job(args={"tp": 1}), KEY, "no worker speculates"),
        (master(PLAIN), job(), KEY, "cannot append to this changelog"),
        (master(["RUN_EVAL=true", *PLAIN]), job(), KEY, "the evaluation would use"),
        (master(PLAIN, framework=["trt"]), job(), KEY, "no injector knows"),
        (master(["SGLANG_SIMULATE_ACC_LEN=2", *PLAIN]), job(), KEY, "would force its baseline too"),
        (master(["NUM_SPEC_TOKENS=3", *PLAIN]), job(), KEY, "contradicts the file"),
        (single(prefill={"additional-settings": PLAIN[0]}), job(), KEY, "not a list of strings"),
        (master(PLAIN), job(image="vllm/vllm-openai:v0.19.0"), KEY, "use a newer image\n"),
        (job(), job(), KEY, "not a master config"),
    ],
)
def test_refusals(run, content, recipe, key, message):
    save(recipe), save("a: mapping\n", "perf-changelog.yaml")
    before = save(content, "m.yaml").read_bytes()
    assert message in run("pair", "m.yaml", key, status=1).stderr
    assert Path("m.yaml").read_bytes() == before


@needs_shared
def test_the_real_pair_is_rebuilt(run):
    real = SHARED / "data/inferencex"
    Path("benchmarks").symlink_to(real / "benchmarks")
    shutil.copyfile(real / "perf-changelog.yaml", "perf-changelog.yaml")
    text = (real / "configs/nvidia-master.yaml").read_text()
    both, entry = (
        text[text.index(f"\n{KEY}:") : text.index(end)] for end in ("\ndsv4-fp4-gb200-dynamo-sglang:", f"\n{TWIN}:")
    )
    path = save(re.sub(r' +- "SYNTHETIC.*\n', "", entry), "configs/master.yaml")
    run("pair", path, KEY)
    assert load(path) == load(save(both))
    once = path.read_bytes(), Path("perf-changelog.yaml").read_bytes()
    run("pair", path, KEY)
    assert (path.read_bytes(), Path("perf-changelog.yaml").read_bytes()) == once
    assert once[1].startswith((real / "perf-changelog.yaml").read_bytes() + b"\n- config-keys:")
