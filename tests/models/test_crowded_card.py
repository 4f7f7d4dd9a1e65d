"""The real transcriber, worker and scheduler on imaginary cards, and the benchmark on those and on a real one."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from models import Policy, Scheduler
from models.cards import read_cards
from scripts.benchmark.gpu import Result, Round, Run
from scripts.voice import speak, write_audio
from tests.models.machine import GAME, machine, nvml  # noqa: F401
from transcribe import Job, Transcriber

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def memo(tmp_path_factory):
    return write_audio(tmp_path_factory.mktemp("memo") / "memo.m4a", speak("I need to call the dentist tomorrow."))


def hear(transcriber, memo):
    transcriber.submit(Job(memo, languages=("en",)))
    [(_, transcript)] = transcriber.poll(300)
    assert "dentist" in transcript.utterances[0].text
    return transcript.device


def bench(*arguments):
    command = [sys.executable, "-m", "scripts.benchmark.gpu", *arguments]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    return result


def test_memory_grabbed_in_mid_run_costs_no_memo_and_leaves_no_worker_behind(machine, memo):  # noqa: F811
    card, said = machine.add_card(8192), []

    def give_some_back_once(message):
        said.append(message)
        if len(said) == 1:
            machine.leave(card, 1400)

    with Transcriber(Scheduler(Policy(gpu_wait_seconds=0), said.append), "tiny", give_some_back_once) as transcriber:
        assert hear(transcriber, memo) == "cuda float16"
        [first_worker] = nvml.holds(card)
        machine.leave(card, 10)
        assert hear(transcriber, memo) == "cuda float16" and transcriber.plan.batch == 4
        assert not psutil.pid_exists(first_worker)
        assert "out of memory" in said[0] and "smaller after a failure" in said[1]
        machine.leave(card, 10)
        assert hear(transcriber, memo) == "cpu int8" and "so Whisper runs on the CPU" in said[-1]
    assert list(nvml.holds(card)) == [GAME]


ORDINAL = "parallel_for failed: cudaErrorInvalidDevice: invalid device ordinal"


def test_a_card_that_cannot_align_keeps_its_worker_and_the_words_keep_their_times(machine, memo):  # noqa: F811
    card, said = machine.add_card(8192), []
    with Transcriber(Scheduler(Policy(gpu_wait_seconds=0), said.append), "tiny", said.append) as transcriber:
        transcriber.submit(Job(memo, languages=("en",)))
        [(_, before)] = transcriber.poll(300)
        workers = nvml.holds(card)
        nvml.write("align-fault", ORDINAL)
        for _ in range(2):
            transcriber.submit(Job(memo, languages=("en",)))
            assert transcriber.poll(300)[0][1] == before
        assert nvml.holds(card) == workers
    assert said == ["The card cannot work out the times of words, so the CPU does that, more slowly."]


def test_the_same_words_on_a_full_card_mean_a_smaller_batch(machine, memo):  # noqa: F811
    card, said = machine.add_card(8192), []
    with Transcriber(Scheduler(Policy(gpu_wait_seconds=0), str), "tiny", said.append) as transcriber:
        hear(transcriber, memo)
        nvml.write("align-fault", ORDINAL)
        machine.leave(card, 500)
        assert hear(transcriber, memo) == "cuda float16" and transcriber.plan.batch < 32
    assert "invalid device ordinal" in said[0]


def test_live_speech_takes_the_card_from_another_rambles_worker(machine, memo):  # noqa: F811
    card = machine.add_card(8192, free_mib=2000)
    with Transcriber(Scheduler(Policy(gpu_wait_seconds=0), str), "tiny", str) as backlog:
        assert hear(backlog, memo) == "cuda float16"
        talk = machine.another_ramble(
            "from models import plan; plan.LIVE_WAIT_S = 120\n"
            "held = scheduler.claim_whisper('tiny', live=True); print(held.plan.device)"
        )
        assert talk.stdout.readline() == "cuda\n"
        assert list(nvml.holds(card)) == [GAME]
        assert hear(backlog, memo) == "cpu int8"


def test_the_benchmark_fails_on_a_lost_memo_or_a_wrong_estimate():
    def faults(filed, peak_mib, round=Round(8192)):  # noqa: B008
        run = Run(0, "", "", 1, peak_mib, grabbed=False)
        return " ".join(Result(round, 8192, 10, {"device": "cuda", "mib": 4000}, filed, run, run).faults)

    assert faults(10, 3600) == faults(10, 4600) == ""
    assert "filed 9 of 10" in faults(9, 4000)
    assert "+18%" in faults(10, 3400) and "-17%" in faults(10, 4800)
    assert "before memory could be grabbed" in faults(10, 4000, Round(8192, grab=True))


def test_the_benchmark_runs_on_an_imaginary_card(machine):  # noqa: F811
    card = machine.add_card(12288)
    result = bench("--whisper=tiny", "--memos=1", "--round=4")
    assert result.returncode == 0
    [row] = [line for line in result.stdout.splitlines() if "GiB" in line]
    _, _, free_mib, plan, _, ours, theirs, _ = (cell.strip() for cell in row.split("|"))
    assert (free_mib, plan[:3], ours[:3], theirs[:3]) == ("512", "cpu", "1/1", "0/1")
    assert "out of memory" in theirs and nvml.holds(card) == {}


def test_on_a_real_card_every_memo_is_filed_and_estimates_hold():
    if not any(card.visible for card in read_cards().cards):
        pytest.skip("needs an NVIDIA card")
    assert bench("--memos=128").returncode == 0
