"""The queue and its worker process: order, batches, and every way the worker can fail. Mostly on a stand-in card."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from models import ModelError, Policy, Scheduler, find_whisper
from scripts.benchmark.pretend import STANDIN, PretendCard, calls
from scripts.voice import speak, write_audio
from transcribe import Job, Transcriber, Transcript, Unreadable, worker_process
from transcribe.protocol import Failed

WALK = "The river was very high this morning."


@pytest.fixture
def card(monkeypatch, tmp_path):
    scheduler = PretendCard(find_whisper("tiny"), batch=8)
    monkeypatch.syspath_prepend(STANDIN)
    monkeypatch.setattr("transcribe.transcriber.cores", lambda: 4)  # Enough for readers to be processes.
    monkeypatch.setenv("STANDIN_WINDOW_S", "0.05")
    monkeypatch.setenv("STANDIN_LOG", str(tmp_path / "calls"))
    scheduler.batches = lambda: [windows for step, windows, *_ in calls(tmp_path / "calls") if step == "encode"]
    return scheduler


def workers(parent=None):
    return [child for child in psutil.Process(parent).children() if "transcribe.worker" in " ".join(child.cmdline())]


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def finish(transcriber, *jobs):
    for job in jobs:
        transcriber.submit(job)
    results = []
    until(lambda: results.extend(transcriber.poll(0.1)) or not transcriber.waiting)
    return results


def long_job():
    return Job(np.tile(speak(WALK), 150))


def assert_heard_once(job, transcript):
    """The stand-in spreads words over each window, so a lost window leaves a hole and a doubled one an overlap."""
    spans = np.array([(utterance.start_s, utterance.end_s) for utterance in transcript.utterances])
    holes = np.r_[spans[:, 0], len(job.audio) / 16_000] - np.r_[0, spans[:, 1]]
    assert -0.1 < holes.min() <= holes.max() < 2


def test_many_files_share_batches_and_return_in_order(card, monkeypatch, tmp_path):
    monkeypatch.setenv("STANDIN_WINDOW_S", "0.15")
    memo = write_audio(tmp_path / "memo.m4a", speak(WALK))
    jobs = [Job(np.tile(speak(WALK), 20)), Job(tmp_path / "gone.m4a"), *(Job(memo) for _ in range(14))]
    with Transcriber(card, None, pytest.fail) as transcriber:
        results = finish(transcriber, *jobs)
        assert {"load", "decode", "detect speech", "features", "encode", "generate"} <= set(
            transcriber.stopwatch.seconds
        )
    assert [job for job, _ in results] == jobs
    assert [type(result) for _, result in results] == [Transcript, Unreadable] + [Transcript] * 14
    assert max(card.batches()) == 4  # Two lanes share the plan's eight.
    assert not workers()


def test_readers_in_processes_give_what_threads_give_and_none_outlives_the_worker(card, monkeypatch):
    job, warnings = long_job(), []
    with Transcriber(card, None, warnings.append) as transcriber:
        transcriber.submit(job)
        until(lambda: transcriber.progress()[job][0])
        readers = workers()[0].children()
        for reader in readers:
            reader.kill()
        ((_, resumed), (_, in_processes)) = finish(transcriber, Job(job.audio))
        readers += workers()[0].children()
    assert len(readers) == 6 and "reads recordings died" in warnings[0]
    until(lambda: all(not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE for reader in readers))
    assert_heard_once(job, resumed)
    monkeypatch.setattr("transcribe.transcriber.cores", lambda: 2)
    with Transcriber(card, None, pytest.fail) as transcriber:
        assert finish(transcriber, job)[0][1] == in_processes


def test_live_speech_goes_ahead_of_a_backlog(card, monkeypatch):
    monkeypatch.setenv("STANDIN_WINDOW_S", "0.2")
    with Transcriber(card, None, pytest.fail) as transcriber:
        for job in (backlog := [long_job() for _ in range(4)]):
            transcriber.submit(job)
        until(lambda: transcriber.progress()[backlog[0]][0])
        transcriber.submit(live := Job(speak(WALK), urgent=True))
        until(lambda: live in dict(transcriber.poll(0.1)))
        assert transcriber.progress()[backlog[2]] == (0, 0)


@pytest.mark.parametrize("how", ["killed", "frozen", "released", "wanted"])
def test_a_new_worker_does_only_the_unfinished_windows(card, how):
    job, warnings, requests = long_job(), [], []
    claim = card.claim_whisper
    wanted = {"wanted": lambda: requests and requests.pop()}
    card.claim_whisper = lambda *args, **options: SimpleNamespace(**vars(claim(*args, **options)) | wanted)
    with Transcriber(card, None, warnings.append, patience_s=3) as transcriber:
        transcriber.submit(job)
        until(lambda: transcriber.progress()[job][0] > 150)
        (first,) = workers()
        {
            "killed": first.kill,
            "frozen": first.suspend,
            "released": transcriber.release,
            "wanted": lambda: requests.append(True),
        }[how]()
        ((_, transcript),) = finish(transcriber)
        assert not first.is_running()
        assert transcriber.plan.batch == (4 if how in ("killed", "frozen") else 8)
    assert len(warnings) == (how in ("killed", "frozen"))
    assert_heard_once(job, transcript)
    batches = card.batches()
    # Each worker proves the card with one window. Starting over would take 17 more, and at least five were done.
    assert sum(batches) <= 2 + 17 + 4


def test_out_of_memory_leads_to_smaller_batches_and_blames_no_recording(card, monkeypatch):
    monkeypatch.setenv("STANDIN_FITS", "1")
    monkeypatch.setenv("STANDIN_WINDOW_S", "0.3")
    job, warnings = Job(np.tile(speak(WALK), 50)), []
    with Transcriber(card, None, warnings.append) as transcriber:
        ((_, transcript),) = finish(transcriber, job)
        assert transcriber.plan.batch < 8
    assert_heard_once(job, transcript)
    assert "out of memory" in warnings[0]


@pytest.mark.parametrize(
    ("cause", "full"),
    [
        ("RuntimeError: cuBLAS failed with status CUBLAS_STATUS_NOT_INITIALIZED", True),
        ("RuntimeError: cuBLAS failed with status CUBLAS_STATUS_ALLOC_FAILED", True),
        ("RuntimeError: parallel_for failed: cudaErrorInvalidDevice: invalid device ordinal", True),
        ("it was killed by SIGABRT: what(): CUDA failed with error out of memory", True),
        ("RuntimeError: Library libcublas.so.12 is not found or cannot be loaded", False),
        ("it stopped making progress", False),
    ],
)
def test_a_full_card_is_told_from_a_broken_one(cause, full):
    assert Failed(cause).out_of_memory == full
    assert Failed(cause, had_room=True).out_of_memory == ("ALLOC" in cause or "out of memory" in cause)


def test_a_recording_that_keeps_stopping_the_worker_is_set_aside(card, tmp_path):
    os.mkfifo(tmp_path / "hangs.wav")
    jobs = [Job(speak(WALK)), Job(tmp_path / "hangs.wav"), Job(speak(WALK))]
    with Transcriber(card, None, lambda _: None, patience_s=2) as transcriber:
        before, culprit, after = (result for _, result in finish(transcriber, *jobs))
        assert culprit == Unreadable("it stopped Whisper's worker 3 times (it stopped making progress)")
        assert before.utterances
        assert after == before == finish(transcriber, Job(speak(WALK)))[0][1]
        assert transcriber.plan.batch == 8


def test_a_card_that_fails_a_real_inference_is_given_up():
    reasons = []
    scheduler = Scheduler(Policy(device="cpu", uses_llm=False), pytest.fail)
    on_cpu = scheduler.claim_whisper

    def claim_whisper(*args, **options):
        claim = on_cpu(*args, **options)
        claim.plan = claim.plan if reasons else replace(claim.plan, device="cuda", card="")
        return claim

    scheduler.claim_whisper, scheduler.give_up_cuda = claim_whisper, reasons.append
    with Transcriber(scheduler, "tiny", pytest.fail) as transcriber:
        ((_, transcript),) = finish(transcriber, Job(speak(WALK)))
    assert (transcript.device, transcript.utterances[0].text) == ("cpu int8", WALK)
    assert len(reasons) == 1
    assert "CUDA" in reasons[0]


def test_a_model_that_cannot_run_is_an_error_and_no_recordings_fault(monkeypatch, tmp_path):
    find_whisper("tiny")
    (tmp_path / "ctranslate2.py").write_text("raise ImportError('libgomp is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    with Transcriber(Scheduler(Policy(device="cpu", uses_llm=False), pytest.fail), "tiny", pytest.fail) as transcriber:
        with pytest.raises(ModelError, match=r"cannot run.*libgomp is missing"):
            finish(transcriber, Job(speak(WALK)))
        assert transcriber.waiting == 1


@pytest.mark.parametrize(
    ("seconds_between_looks", "share_of_a_core", "looks", "stalled"),
    [(0.2, 0, 310, True), (0.2, 1, 700, True), (0.2, 0.01, 5000, False), (8 * 3600, 0, 5, False)],
    ids=["deadlock", "spinning", "busy machine", "laptop asleep"],
)
def test_stuck_is_told_from_slow(monkeypatch, seconds_between_looks, share_of_a_core, looks, stalled):
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr(worker_process, "time", SimpleNamespace(monotonic=lambda: now.s))
    watch = worker_process.StallWatch(SimpleNamespace(cpu_s=lambda: now.s * share_of_a_core), 60, 120)
    verdicts = []
    for _ in range(looks):
        now.s += seconds_between_looks
        verdicts.append(watch.stalled())
    assert (verdicts[0], verdicts[-1], any(verdicts)) == (False, stalled, stalled)


PARENT = """
import pathlib, signal, sys, time
from models import Policy, Scheduler
from transcribe import Job, Transcriber
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
with Transcriber(Scheduler(Policy(device="cpu", uses_llm=False), print), "tiny", print) as transcriber:
    for line in sys.stdin:
        transcriber.submit(Job(pathlib.Path(line.strip())))
        print(transcriber.poll(300)[0][1].utterances[0].text, flush=True)
"""


def test_the_worker_ignores_the_folder_and_ctrl_c_but_dies_with_its_parent_even_when_stuck(tmp_path):
    write_audio(tmp_path / "memo.m4a", speak(WALK))
    for name in ("numpy", "models", "transcribe"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", "-c", PARENT], cwd=tmp_path, process_group=0, **pipes) as parent:
        print("memo.m4a", file=parent.stdin, flush=True)
        assert parent.stdout.readline().strip() == WALK
        (worker,) = workers(parent.pid)
        os.killpg(parent.pid, signal.SIGINT)
        assert parent.stdout.readline().strip() == "interrupted"
        print("memo.m4a", file=parent.stdin, flush=True)
        assert parent.stdout.readline().strip() == WALK
        assert workers(parent.pid) == [worker]
        worker.suspend()
        parent.kill()
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
