import gzip
import http.server
import json
import os
import random
import shlex
import socket
import threading
from pathlib import Path

import pytest
from engine_output import atom_lines, atom_metrics, sglang_line, trtllm_metrics, vllm_line, vllm_metrics
from support import CAPTURES, SGLANG_LENGTH, TRT_TOKENS, job, save, sglang, trtllm, vllm

from synthaccept import Refusal, verify
from synthaccept.evidence import logs, web

FORCED, REAL = [0, 7300, 2700, 0], [3000, 3000, 2300, 1700]  # both have a mean of 2.27
LAST = "metrics-after-c4-temp0.8.txt"


@pytest.mark.parametrize(
    ("source", "option", "status"),
    [
        *(
            (f"synthetic/{name}", *row)
            for name in (LAST, "server.log", "")
            for row in (("--al=2.27", 0), ("--al=2.49", 1), ("--real", 1))
        ),
        *((f"real/{name}", "--real", 0) for name in (LAST, "server.log", "result-c1.json")),
        ("real/metrics-after-c1.txt", "--al=2.755", 1),
        ("synthetic/result-c1.json", "--al=2.27", 3),
        ("synthetic/metrics-before.txt", "--al=2.27", 3),
        ("real/metrics-before.txt", "--real", 3),
    ],
)
def test_captures_of_a_real_vllm(run, source, option, status):
    assert run("verify", CAPTURES / source, option, status=status).stdout.startswith(
        ["verified", "mismatch", "", "unverified"][status]
    )


def test_the_figures_and_scrapes_of_one_server(run):
    scrapes = [CAPTURES / "synthetic" / name for name in (LAST, "metrics-after-c1.txt", "result-c1.json")]
    verdict = json.loads(run("verify", *scrapes, "--al", "2.27", "--json").stdout)
    assert (verdict["drafts"], verdict["acceptance_length"]) == (449, 1 + 566 / 449)
    assert verdict["half_width"] == pytest.approx(3.2905 * (0.27 * 0.73 / 449) ** 0.5, rel=1e-4)
    assert verify(scrapes[0], al=2.27, since=scrapes[1]).drafts == 449 - 111
    assert verify(scrapes[0], al=2.27, since=CAPTURES / "real/metrics-after-c1.txt").drafts == 449  # another server


@pytest.mark.parametrize("output", [vllm_metrics, vllm_line, trtllm_metrics, atom_metrics, atom_lines])
def test_each_engines_output(output):
    forced, real = save(output(FORCED), "forced"), save(output(REAL), "real")
    verdict = verify(forced, al=2.27)
    assert verdict[:2] == ("verified", pytest.approx(2.27)) and verdict.drafts == 10_000
    assert verdict.per_position == pytest.approx([1, 0.27, 0])
    assert [verify(real, al=2.27)[0], verify(real, real=True)[0], verify(forced, real=True)[0]] == [
        "mismatch",
        "verified",
        "mismatch",
    ]


def test_sglang_draws_once_a_batch():
    verdict = verify(save((sglang_line(2.2, batch=30) + sglang_line(2.48, batch=10) + sglang_line(0)) * 10), al=2.27)
    assert (verdict.verdict, verdict.acceptance_length, verdict.drafts, verdict.draws) == (
        "verified",
        pytest.approx(2.27),
        16_000,
        640,
    )
    assert verify("recipe.yaml", real=True).verdict == "unverified"
    for start in ("ServerArgs(decode_log_interval=1)", "server_args={'decode_log_interval': 1}"):
        assert verify(save(f"{start}\n" + sglang_line(2, 500) * 10), al=2.27)[0] == "unverified"


def test_sglangs_gauge_is_one_interval_whatever_the_ranks():
    def scrape(value):
        return "".join(f'sglang:spec_accept_length{{tp_rank="{rank}"}} {value}\n' for rank in range(8))

    assert verify(save(scrape(2.3)), al=2.27)[::4] == (
        "unverified",
        40,
        [{"name": "recipe.yaml", "acceptance_length": 2.3, "drafts": 40}],
    )
    assert verify(save("".join(map(scrape, [0, 2.3, 2.3, 2.2]))), al=2.27).draws == 80


def test_tensorrt_llm_without_positions():
    path = save("trtllm_spec_decode_num_draft_tokens_total 3000\ntrtllm_spec_decode_num_accepted_tokens_total 1270\n")
    assert "--draft-length" in verify(path, al=2.27).reasons[0]
    assert verify(path, al=2.27, draft_length=3).verdict == "verified"
    assert "ignores it" in verify(save(f"{TRT_TOKENS} must be a valid integer, got '1.49'\n"), al=2.49).reasons[0]
    save(job("trtllm", trtllm(3)), "7/config.yaml")
    save(
        "trtllm_spec_decode_num_draft_tokens_total 3000\ntrtllm_spec_decode_num_accepted_tokens_total 1270\n",
        "7/logs/metrics.txt",
    )
    assert verify("7", al=2.27).verdict == "verified"


def test_steps_cut_short_are_allowed_but_a_close_neighbour_is_not():
    assert verify(save(vllm_line([5_000, 725_000, 270_000, 0], drafted=2_985_000)), al=2.27).verdict == "verified"
    assert verify(save(vllm_metrics([0, 510_000, 490_000, 0])), al=2.51).verdict == "mismatch"


@pytest.mark.parametrize(
    ("steps", "verdict"), [([0, 0, 5, 0], "unverified"), ([0, 0, 500, 0], "verified"), ([0, 0, 450, 50], "mismatch")]
)
def test_a_whole_length(steps, verdict):
    assert verify(save(vllm_metrics(steps)), al=3).verdict == verdict


@pytest.mark.parametrize("steps", [[200, 800], [0, 0, 0, 900], [0, 2, 1, 0]])
def test_shapes_that_cannot_tell_real_from_forced(steps):
    assert verify(save(vllm_metrics(steps)), real=True).verdict == "unverified"


def launch(role, command, env="", level="[INFO]"):
    return "".join(
        f"2026-08-21 10:15:02 {level} {line}\n"
        for line in (f"Starting {role} worker 0 on n1", f"Env: A=1 {env}", f"Command: {command}")
    )


@pytest.mark.parametrize(
    ("env", "al", "verdict"),
    [
        ("", None, "verified"),
        (f"{SGLANG_LENGTH}=2.27", None, "mismatch"),
        (f"{SGLANG_LENGTH}=2.27", 2.27, "verified"),
        (f"{SGLANG_LENGTH}=2.28", 2.27, "mismatch"),
        ("", 2.27, "mismatch"),
    ],
)
@pytest.mark.parametrize("level", ["[INFO]", "| INFO |"], ids=["a real job", "srtctl's mock"])
def test_the_launch_decides_where_there_is_no_shape(env, al, verdict, level):
    prefill = launch("prefill", shlex.join(["python3", "-m", "dynamo.vllm", "-sc", vllm(al=1.5)["speculative-config"]]))
    save(
        prefill + launch("decode", "python3 -m dynamo.sglang", env, level) + launch("x", "etcd '"), "7/logs/sweep_7.log"
    )
    save(sglang_line(2.27) * 50, "7/logs/n1_decode_w0.out")
    assert verify("7", al=al, real=not al).verdict == verdict


def test_one_real_decode_worker_among_forced_ones_is_named():
    for index in range(4):
        save(vllm_line(FORCED), f"7/logs/n{index}_decode_w{index}.out")
    save(vllm_line(REAL), "7/logs/n9_prefill_w0.out"), save("idle\n", "7/logs/n5_decode_w4.out")
    verdict = verify("7", al=2.27)
    assert (verdict.verdict, verdict.drafts, verdict.reasons) == (
        "verified",
        40_000,
        ["no drafts from 7/logs/n5_decode_w4.out"],
    )
    save(vllm_line([30, 30, 23, 17]), "7/logs/n5_decode_w4.out")
    verdict = verify("7", al=2.27)
    assert verdict.verdict == "mismatch" and [reason.split(":")[0] for reason in verdict.reasons] == [
        "7/logs/n5_decode_w4.out"
    ]


def test_a_jobs_scrapes_with_ranks_a_restart_and_logs_of_the_same_steps():
    def record(role, url, scale):
        text = "".join(vllm_metrics([count * scale for count in FORCED], f'engine="{rank}"') for rank in (0, 1))
        return json.dumps({"timestamp_ns": 1, "endpoint_url": url, "role": role, "worker_id": url, "text": text}) + "\n"

    rows = [
        ("decode", "a", 1),
        ("decode", "b", 1),
        ("decode", "a", 3),
        ("frontend", "f", 4),
        ("prefill", "p", 1),
        ("decode", "a", 2),
    ]
    save("".join(record(*row) for row in rows) + record("decode", "b", 9)[:99], "7/logs/raw_prometheus.jsonl")
    save(vllm_line(FORCED), "7/logs/a_decode_w0.out")
    assert verify("7", al=2.27)[::3][:2] == ("verified", 2 * 10_000 * (3 + 2 + 1))


def test_untidy_files(monkeypatch):
    monkeypatch.setattr(logs, "CHUNK", 1000)
    line = vllm_line(FORCED).replace("SpecDecoding", "\x1b[32mSpecDecoding").replace("Drafted: ", "\x1b[0mDrafted: ")
    noise = b"\xff\x00\r100%|" * 500 + b"\n2026-08-21T10:15:02Z  INFO loggers.log: "
    Path("log").write_bytes((noise + line.replace("\n", "\r\n").encode()) * 7 + vllm_line(REAL)[:-50].encode())
    assert verify("log", al=2.27)[::3][:2] == ("verified", 70_000)
    text = vllm_metrics(FORCED)
    assert {verify(save("\ufeff" + text[:end]), al=2.27).verdict for end in range(len(text))} == {
        "verified",
        "unverified",
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "100"))))
def test_damaged_evidence_never_crashes(seed):
    rng = random.Random(seed)
    outputs = [output(FORCED) for output in (vllm_metrics, vllm_line, trtllm_metrics, atom_metrics, atom_lines)]
    text = rng.choice(
        [
            *outputs,
            sglang_line(2.2),
            launch("decode", "vllm serve -sc {}"),
            (CAPTURES / "real/result-c1.json").read_text(),
        ]
    )
    for at in rng.sample([at for at, char in enumerate(text) if not char.isalpha()], 3):
        text = (
            text[:at]
            + rng.choice(["", "0", "9" * 30, "9" * 400, ".", ",", "-", "NaN", "e999", '"', "\n", "{", "\\"])
            + text[at + rng.choice([0, 1, 4]) :]
        )
    try:
        verdict = verify(save(text), al=2.27 if seed % 2 else None, real=not seed % 2)
    except Refusal as refusal:
        assert "not a whole JSON result" in refusal.cause
    else:
        assert json.loads(json.dumps(verdict._asdict(), allow_nan=False))["verdict"] in str(verdict)


@pytest.mark.parametrize(
    "pages", [{"/metrics": vllm_metrics(FORCED)}, {"/metrics": "[]", "/prometheus/metrics": trtllm_metrics(FORCED)}]
)
def test_a_url(pages):
    class Metrics(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Metrics) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            assert verify(url, al=2.27).verdict == "verified"
            with pytest.raises(Refusal, match="answered 404"):
                verify(f"{url}/other", al=2.27)
        finally:
            server.shutdown()


def test_a_url_that_does_not_answer():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Refusal, match=r"no answer within 0\.2 s"):
        web.fetch(f"http://127.0.0.1:{silent.getsockname()[1]}", 0.2)


def test_wrong_use(run):
    log = save(vllm_line(FORCED))
    run("verify", log, status=2)
    assert "No such file" in run("verify", "absent", "--real", status=1).stderr
    assert "an earlier scrape" in run("verify", log, "--real", "--since", log, status=1).stderr
    assert "metrics only" in run("verify", log, "--real", "--since", CAPTURES / "real" / LAST, status=1).stderr
    assert "sweep status" in run("verify", save("{}", "run/run.json").parent, "--real", status=1).stderr
    Path("log.gz").write_bytes(gzip.compress(log.read_bytes()))
    assert "compressed" in run("verify", "log.gz", "--real", status=1).stderr
    Path("wide").write_text(vllm_line(REAL), "utf-16"), Path("loop").symlink_to("loop")
    assert "UTF-16" in run("verify", log, "wide", "--al=2.27", status=1).stderr
    assert "symbolic links" in run("verify", "loop", "--real", status=1).stderr
    with pytest.raises(Refusal, match="either"):
        verify(log)


def test_a_worker_launched_real_is_named_even_without_counts():
    commands = (shlex.join(["vllm", "serve", "-sc", vllm(al=al)["speculative-config"]]) for al in (2.27, None))
    save("".join(launch("decode", command) for command in commands), "7/logs/sweep_7.log")
    save(vllm_line(FORCED), "7/logs/n0_decode_w0.out")
    assert verify("7", al=2.27).reasons == [
        "7/logs/sweep_7.log (decode worker 0): it was launched with no switch, unless it inherited one"
    ]


def test_sglang_intervals_that_forcing_cannot_give():
    assert verify(save((sglang_line(1.4) + sglang_line(3.14)) * 100), al=2.27).verdict == "mismatch"


def test_scrapes_that_may_be_of_one_server():
    first, second = vllm_metrics([0, 73, 27, 0]), vllm_metrics([0, 146, 54, 0])
    verdict = verify([save(first, "a"), save(second, "b")], al=2.27)
    assert (verdict.verdict, verdict.drafts) == ("unverified", 300) and "of one server" in verdict.reasons[-1]
    save(first, "job/metrics-after-c1.txt"), save(second, "job/metrics-after-c2.txt")
    assert verify("job", al=2.27).drafts == 200
    save(first, "pair/metrics-after-w0.txt"), save(second, "pair/metrics-after-w1.txt")
    assert verify("pair", al=2.27).drafts == 300


def gauges(values, speed=None):
    return "".join(
        f"sglang:spec_accept_length {value}\nsglang:gen_throughput {at + 1 if speed is None else speed}\n"
        for at, value in enumerate(values)
    )


def test_sglangs_gauge_keeps_equal_intervals_and_has_a_shape():
    verdict = verify(save(gauges(([2] * 9 + [3]) * 60)), al=2.1)
    assert (verdict.verdict, verdict.acceptance_length, verdict.draws) == ("verified", pytest.approx(2.1), 600)
    assert verify(save(gauges([2.3] * 600, speed=0)), al=2.27).drafts == 0
    assert verify(save(gauges([1.5, 3.5, 1.75, 3.25] * 50)), al=2.5).verdict == "mismatch"


def test_the_jobs_recipe_gives_sglangs_interval():
    save(job("sglang", sglang(decode_log_interval=10)), "7/config.yaml")
    assert verify(save(sglang_line(2.3) * 5, "7/logs/n0_decode_w0.out"), al=2.27).draws == 50
    assert verify(save(gauges([2.3, 2]), "7/logs/metrics.txt"), al=2.27).draws == 20


def test_each_source_has_its_own_earlier_scrape():
    def scrapes(scale):
        steps = [count * scale for count in FORCED]
        return [save(vllm_metrics(steps, created=at), f"{scale}-{at}.txt") for at in (1, 2)]

    before, after = scrapes(5), scrapes(6)
    verdict = verify(after, al=2.27, since=before)
    assert (verdict.drafts, verdict.reasons) == (20_000, [])
    assert [reason[:32] for reason in verify(after, al=2.27, since=before[0]).reasons] == [
        "6-2.txt: nothing was subtracted,"
    ]
    with pytest.raises(Refusal, match="once for each"):
        verify(after[0], al=2.27, since=before)


@pytest.mark.parametrize(
    ("arm", "al", "verdict"),
    [
        ("synthetic", 2.3, "mismatch"),
        ("synthetic", None, "mismatch"),
        ("real", 1.79, "mismatch"),
        ("real", None, "verified"),
    ],
)
def test_vllms_echo_of_its_arguments(arm, al, verdict):
    config = json.loads(vllm(al=2.27 if arm == "synthetic" else None)["speculative-config"])
    echo = f"INFO 12-25 08:55:39 [startup.py:96] non-default args: { ({'port': 8411, 'speculative_config': config}) }"
    counts = vllm_line([0, 70, 30] if al == 2.3 else [210, 790])
    assert verify(save(counts), al=al, real=not al).verdict != "mismatch"
    assert verify(save(f"{echo}\n{counts}"), al=al, real=not al).verdict == verdict


def test_atoms_start_up_line():
    start = "Forced speculative acceptance ON: mean acceptance length 2.2700 over 3 draft positions\n"
    path = save(start + atom_lines([0, 730, 270, 0]))
    assert [verify(path, al=al).verdict for al in (2.27, 2.29)] == ["verified", "mismatch"]


def test_a_launch_whose_config_file_is_not_shown_proves_nothing():
    save(launch("decode", "vllm serve m --config engine.yaml"), "7/logs/sweep_7.log")
    save(vllm_line([2100, 7900]), "7/logs/n0_decode_w0.out")
    assert (verify("7", real=True).verdict, verify("7", al=1.79).verdict) == ("unverified", "verified")


def test_a_real_run_whose_first_draft_is_nearly_sure_is_not_called_forced():
    assert verify(save(vllm_line([150, 1350, 8500])), real=True).verdict == "unverified"
    assert verify(save(vllm_line([0, 1650, 8350])), real=True).verdict == "mismatch"


def test_results_under_the_load_generators_own_name_and_appended():
    result = (CAPTURES / "synthetic/result-c1.json").read_text().strip()
    save(f"{result}\n{result}", "bench/openai-infqps-concurrency1-gpt2-20261225.json")
    assert verify("bench", al=2.27).drafts == 2 * json.loads(result)["spec_decode_num_drafts"]
    assert "holds no server log" in verify(".", al=2.27).reasons[-1]


def test_launches_that_prove_nothing():
    real, forced = (
        launch(*row).splitlines(True)
        for row in (("prefill", "trtllm-serve"), ("decode", "trtllm-serve", f"{TRT_TOKENS}=1.27"))
    )
    save("".join(line for pair in zip(forced, real, strict=True) for line in pair), "7/logs/sweep_7.log")
    save(trtllm_metrics(FORCED), "7/logs/metrics.txt")
    assert verify("7", al=2.27).verdict == "verified"
    path = save(launch("decode", "trtllm-serve"), "8/logs/sweep_8.log")
    assert verify("8", real=True).verdict == "verified"
    save(path.read_text() + "✗ Sweep failed (exit code: 1)\n", path)
    assert verify("8", real=True).verdict == "unverified"


def test_prefill_and_services_are_left_out():
    (
        save(vllm_line(FORCED), "7/n0_decode_w0.out"),
        save("up\n", "7/n0_nginx.out"),
        save(vllm_line(REAL), "7/prefill.log"),
    )
    producer = save("non-default args: {'kv_transfer_config': KVTransferConfig(kv_role='kv_producer')}\n", "first.log")
    assert verify(["7", producer], al=2.27).reasons == ["no drafts from first.log"]
