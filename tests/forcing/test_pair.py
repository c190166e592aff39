"""`pair` opts a key of a master config in, and writes its twin and a changelog entry."""

import re
import shutil
from pathlib import Path

import pytest
from support import KEY, NOT_OPTED, SHARED, TWIN, job, load, master, needs_shared, opted, save, vllm

MASTER = """\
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

# next
last: *shape"""

PAIRED_MASTER = """\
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
          - 'SYNTHETIC_ACCEPTANCE=true'
          - 'SYNTHETIC_ACCEPTANCE_LENGTH=2.27'
          - 'CONFIG_FILE=recipe.yaml'
        decode: &shape {tp: 8}

key-nosynthetic:
  model-prefix: dsv4
  scenarios:
    fixed-seq-len:
    - search-space:
      # The only cell.
      - spec-decoding: mtp
        prefill:
          additional-settings:
          - 'CONFIG_FILE=recipe.yaml'
        decode: {tp: 8}

# next
last: *shape"""

CHANGELOG = """\
- config-keys:
    - other
  description: [x]
  pr-link: XXX
"""

NEW_ENTRY = """
- config-keys:
    - key
    - key-nosynthetic
  description:
    - "Force the acceptance length to 2.27, beside a baseline at real acceptance"
  pr-link: https://example.org/pull/1
"""


@pytest.fixture(autouse=True)
def recipe():
    save(job())


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("times", [1, 2])
def test_the_bytes_that_pair_writes(run, newline, times):
    changelog = save(CHANGELOG, "perf-changelog.yaml")
    path = save(MASTER.replace("\n", newline), "configs/master.yaml")

    for _ in range(times):
        run("pair", path, "key", "--pr-link", "https://example.org/pull/1")

    assert path.read_bytes().decode() == PAIRED_MASTER.replace("\n", newline)
    assert changelog.read_text() == CHANGELOG + NEW_ENTRY


def test_diff_shows_the_twin_and_writes_nothing(run):
    changelog = save(CHANGELOG, "perf-changelog.yaml")
    path = save(MASTER, "configs/master.yaml")

    assert "+key-nosynthetic:" in run("pair", path, "key", "--diff").stdout
    assert path.read_text() == MASTER
    assert changelog.read_text() == CHANGELOG


def test_a_stale_value_and_twin_are_refreshed(run):
    path = save(master(opted(2.49)) | master(NOT_OPTED, key=TWIN, image="old"), "master.yaml")

    run("pair", path, KEY)

    assert load(path) == master(opted(2.27)) | master(NOT_OPTED, key=TWIN)


def test_a_link_stays_text_in_an_empty_changelog(run):
    changelog = save("", "perf-changelog.yaml")

    run("pair", save(master(NOT_OPTED), "master.yaml"), KEY, "--pr-link", "a: b\n#c")

    (entry,) = load(changelog)
    assert entry["pr-link"] == "a: b\n#c"


def test_al_serves_a_cell_whose_recipe_is_elsewhere(run):
    Path("recipe.yaml").unlink()
    path = save(master(NOT_OPTED), "master.yaml")

    paired = run("pair", path, KEY, "--al", "2.5")

    assert "unchecked" in paired.stderr
    assert load(path) == master(opted(2.5)) | master(NOT_OPTED, key=TWIN)


def test_a_key_that_shares_its_cells_gets_a_copy(run):
    sharing = MASTER.replace("  scenarios:", "  scenarios: &all").replace("last: *shape", "last: {scenarios: *all}")
    path = save(sharing, "master.yaml")
    before = load(path)

    paired = run("pair", path, "key")

    assert "is now a copy" in paired.stderr
    assert load(path)["last"] == before["last"]
    assert load(path)["key-nosynthetic"] == before["key"]


def master_of_cell(**cell):
    return {KEY: {"scenarios": {"fixed-seq-len": [{"search-space": [cell]}]}}}


@pytest.mark.parametrize(
    ("content", "recipe_content", "key", "message"),
    [
        (master_of_cell(tp=8), job(), KEY, "synthaccept exec"),
        (master_of_cell(prefill={}), job(), KEY, "nothing to force"),
        (master(NOT_OPTED), job(args=vllm(al=2.27)), KEY, "itself forced"),
        (master(["CONFIG_FILE=absent.yaml"]), job(), KEY, "cannot find the cell's recipe"),
        (master(NOT_OPTED), job(), "dsv4", f"the closest are {KEY}"),
        (master(NOT_OPTED, key=TWIN), job(), TWIN, "is a baseline"),
        (master(NOT_OPTED), job(model="glm5.2"), KEY, "different curves"),
        (master(NOT_OPTED), job(args={"tp": 1}), KEY, "no worker speculates"),
        (master(NOT_OPTED), job(), KEY, "cannot append to this changelog"),
        (master(["RUN_EVAL=true", *NOT_OPTED]), job(), KEY, "the evaluation would use"),
        (master(NOT_OPTED, framework=["trt"]), job(), KEY, "no injector knows"),
        (master(["SGLANG_SIMULATE_ACC_LEN=2", *NOT_OPTED]), job(), KEY, "would force its baseline too"),
        (master(["NUM_SPEC_TOKENS=3", *NOT_OPTED]), job(), KEY, "contradicts the file"),
        (
            master_of_cell(prefill={"additional-settings": "CONFIG_FILE=recipe.yaml"}),
            job(),
            KEY,
            "not a list of strings",
        ),
        (master(NOT_OPTED), job(image="vllm/vllm-openai:v0.19.0"), KEY, "use a newer image\n"),
        (job(), job(), KEY, "not a master config"),
    ],
)
def test_a_refusal_says_why_and_touches_no_file(run, content, recipe_content, key, message):
    save(recipe_content)
    save("a: mapping\n", "perf-changelog.yaml")
    path = save(content, "master.yaml")
    before = path.read_bytes()

    refused = run("pair", path, key, status=1)

    assert message in refused.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("recipe_content", "message"),
    [
        (
            job(args={"speculative-config": "{config}"}, sweep={"config": [vllm()["speculative-config"]]}),
            "write the JSON out in place",
        ),
        (
            job(backend=job()["backend"] | {"sglang_config": {"decode": {"tp": 8}}}),
            "srtctl reads vllm_config, not sglang_config",
        ),
    ],
)
def test_a_recipe_that_the_hook_would_refuse_is_not_paired(run, recipe_content, message):
    save(recipe_content)
    path = save(master(NOT_OPTED), "master.yaml")

    assert message in run("hook", "recipe.yaml", status=1, SYNTHETIC_ACCEPTANCE="true").stderr
    assert message in run("pair", path, KEY, status=1).stderr


@needs_shared
def test_the_real_pair_is_rebuilt(run):
    real = SHARED / "data/inferencex"
    Path("benchmarks").symlink_to(real / "benchmarks")
    changelog = Path(shutil.copyfile(real / "perf-changelog.yaml", "perf-changelog.yaml"))
    old_entries = changelog.read_bytes()

    text = (real / "configs/nvidia-master.yaml").read_text()
    start = text.index(f"\n{KEY}:")
    key_alone = text[start : text.index(f"\n{TWIN}:")]
    key_and_twin = text[start : text.index("\ndsv4-fp4-gb200-dynamo-sglang:")]
    path = save(re.sub(r' +- "SYNTHETIC.*\n', "", key_alone), "configs/master.yaml")

    run("pair", path, KEY)

    assert load(path) == load(save(key_and_twin, "published.yaml"))
    assert changelog.read_bytes().startswith(old_entries + b"\n- config-keys:")

    after_once = [path.read_bytes(), changelog.read_bytes()]
    run("pair", path, KEY)
    assert [path.read_bytes(), changelog.read_bytes()] == after_once
