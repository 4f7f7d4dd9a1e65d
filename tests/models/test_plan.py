"""The planners, which are pure: examples in their order of preference, and properties over any machine."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models import Policy, WhisperPlan
from models.estimate import kv_bytes_per_token, loaded_mib, whisper_mib
from models.plan import Need, Refuse, Unload, Wait, plan_whisper
from models.plan_llm import LlmNeed, LlmPlan, plan_llm
from models.snapshot import CUDA_CONTEXT_MIB, HEADROOM_MIB, Booking, Card, Process, Resident, Snapshot
from models.whisper_files import foresee

TURBO = foresee("turbo")[1]
QWEN = LlmNeed("qwen", "qwen-weights", 4096, size_mib=3258)
CHAT = Resident("chat", 10000, 10000, context=8192)
OURS = Resident("qwen", 3258, 3258, context=4096, ours=True)
# Turbo's peak MiB on an H200, by batch; 0 is the loaded model.
MEASURED = {
    "float16": {0: 2094, 1: 2420, 8: 3348, 16: 4340, 32: 6516, 64: 10676},
    "int8_float16": {0: 1330, 1: 1590, 8: 2614, 16: 3768, 32: 6072, 64: 10680},
}


def machine(free_mib, *residents, total_mib=12288, bookings=(), **card):
    return Snapshot((Card("a", "Card", total_mib, free_mib, **card),), residents, bookings)


def whisper(snapshot, policy=None, **need):
    return plan_whisper(snapshot, Need(TURBO, **{"llm_mib": QWEN.card_mib} | need), policy or Policy())


@pytest.mark.parametrize("compute_type", MEASURED)
def test_estimates_are_within_three_percent_of_the_measured_peaks(compute_type):
    for batch, peak in MEASURED[compute_type].items():
        estimate = whisper_mib(TURBO, compute_type, batch) if batch else loaded_mib(TURBO, compute_type)
        assert estimate == pytest.approx(peak, rel=0.03)


def test_the_kv_cache_counts_only_attention_layers():
    usual = {"block_count": 4, "embedding_length": 512, "attention.head_count": 8, "attention.head_count_kv": 2}
    assert kv_bytes_per_token(usual) == 4 * 2 * (64 + 64) * 2
    assert kv_bytes_per_token(usual | {"attention.head_count_kv": [0, 0, 0, 2]}) == 2 * (64 + 64) * 2
    assert kv_bytes_per_token(usual | {"attention.key_length": 192}) == 4 * 2 * (192 + 64) * 2


@pytest.mark.parametrize(
    ("free_mib", "expected"),
    [
        (12000, ("float16", 32, False, False)),
        (9000, ("float16", 16, False, False)),
        (8192, ("float16", 8, False, False)),
        (7200, ("float16", 32, True, False)),
        (6000, ("float16", 16, True, False)),
        (4096, ("float16", 8, False, False)),
        (2800, ("float16", 1, False, True)),
        (2600, ("int8_float16", 4, False, True)),
        (2048, ("int8_float16", 1, False, True)),
    ],
)
def test_as_the_card_fills_whisper_takes_turns_then_smaller_batches_then_int8(free_mib, expected):
    plan = whisper(machine(free_mib))
    assert (plan.compute_type, plan.batch, plan.take_turns, plan.fallback) == expected


@pytest.mark.parametrize(
    ("gib", "batch", "take_turns"), [(6, 16, True), (8, 4, False), (12, 32, False), (24, 32, False)]
)
def test_the_common_cards_with_a_desktop_on_them(gib, batch, take_turns):
    snapshot = machine(gib * 1024 - 600, total_mib=gib * 1024)
    plan = whisper(snapshot)
    assert (plan.compute_type, plan.batch, plan.take_turns, plan.fallback) == ("float16", batch, take_turns, False)
    llm = plan_llm(replace(snapshot, bookings=(Booking(1, "a", plan.mib),)), QWEN, Policy())
    assert llm.on_cpu == take_turns


def test_each_beam_has_a_cache_of_its_own():
    large = foresee("large-v3")[1]
    assert whisper_mib(large, "float16", 2) - whisper_mib(large, "float16", 1) == pytest.approx(433, abs=5)


def test_ollamas_margin_and_its_rule_for_evicting_are_allowed_for():
    assert plan_llm(machine(HEADROOM_MIB + QWEN.size_mib + 700, CHAT), QWEN, Policy()).on_cpu
    big, free_mib = replace(QWEN, size_mib=9000), 10_800
    assert plan_llm(machine(free_mib, CHAT, total_mib=24576), big, Policy()).on_cpu
    assert "fits" in plan_llm(machine(free_mib, total_mib=24576), big, Policy()).reason


def test_only_rambles_own_model_is_unloaded_unless_the_setting_says_more():
    assert whisper(machine(500, replace(CHAT, vram_mib=8000), OURS)).model == "qwen"
    assert isinstance(whisper(machine(500, CHAT)), Wait)
    assert whisper(machine(500, CHAT), Policy(unload_others=True)).model == "chat"


def test_nothing_is_unloaded_in_vain():
    assert isinstance(whisper(machine(100, replace(OURS, vram_mib=500))), Wait)


def test_the_wait_ends_on_the_cpu_or_under_cuda_in_an_error():
    plan = whisper(machine(500, CHAT), waited_s=60)
    assert plan.device == "cpu" and plan.fallback and "chat" in plan.reason and "unload_others" in plan.reason
    assert isinstance(whisper(machine(500, CHAT), Policy(device="cuda"), waited_s=60), Refuse)


def test_nobody_waits_for_a_card_that_is_too_small_and_live_speech_waits_only_for_a_backlog():
    assert whisper(machine(1900, total_mib=1950)).device == "cpu"
    assert whisper(machine(500), live=True).device == "cpu"
    assert isinstance(whisper(machine(7000, bookings=(Booking(1, "a", 6400),)), live=True), Wait)


def test_a_backlog_leaves_the_room_to_waiting_speech():
    queued = machine(12000, bookings=(Booking(1, "a", live=True, waiting=True),))
    assert isinstance(whisper(queued), Wait)
    assert whisper(queued, live=True).device == "cuda"


def test_the_visible_card_with_most_room_is_used_and_qwen_may_take_another():
    cards = (Card("a", "A", 8192, 5000), Card("b", "B", 8192, 8000), Card("c", "C", 81920, 81000, visible=False))
    plan = whisper(Snapshot(cards))
    assert (plan.card, plan.batch, plan.take_turns) == ("b", 32, False)


def test_a_model_on_another_card_or_host_is_not_unloaded():
    cards = (Card("a", "A", 8192, 100), Card("b", "B", 8192, 100, (Process(7, "ollama", 3400),), visible=False))
    assert isinstance(whisper(Snapshot(cards, (OURS,))), Wait)
    assert isinstance(whisper(replace(machine(100, OURS), ollama_is_local=False)), Wait)


def test_a_card_without_float16_gets_int8():
    assert whisper(machine(8000, has_float16=False)).compute_type == "int8_float32"


def test_room_that_a_worker_already_holds_is_not_counted_twice():
    snapshot = machine(8000, bookings=(Booking(1, "a", 4300, worker=7),), processes=(Process(7, "python", 4000),))
    assert snapshot.room_mib(snapshot.cards[0]) == 8000 - 300 - HEADROOM_MIB


@pytest.mark.parametrize("held_mib", [2100, 3000, 4300])
@pytest.mark.parametrize("processes", [(), (Process(70_000, "", 3000),)], ids=["WSL2", "container"])
@pytest.mark.parametrize("qwen_mib", [0, 3258 + CUDA_CONTEXT_MIB])
def test_nor_where_the_driver_cannot_name_the_worker(held_mib, processes, qwen_mib):
    booking = Booking(1, "a", 4300, worker=7, loaded_mib=2100, beside_mib=500)
    residents = [OURS] if qwen_mib else []
    snapshot = machine(12288 - 500 - held_mib - qwen_mib, *residents, bookings=(booking,), processes=processes)
    assert snapshot.room_mib(snapshot.cards[0]) == 12288 - 500 - 4300 - qwen_mib - HEADROOM_MIB


def test_qwen_stays_off_a_card_where_it_would_evict_somebody():
    full = machine(2000, CHAT)
    assert plan_llm(full, QWEN, Policy()).on_cpu
    assert plan_llm(full, QWEN, Policy(unload_others=True)).model == "chat"
    borrowed = plan_llm(full, QWEN, Policy(use_resident_llm=True, unload_others=True))
    assert (borrowed.model, borrowed.context, borrowed.resident) == ("chat", 8192, CHAT)
    assert plan_llm(machine(2000, replace(CHAT, chats=False)), QWEN, Policy(use_resident_llm=True)).on_cpu


def test_qwen_is_not_loaded_where_even_the_cpu_would_cost_somebody_their_model():
    three = [Resident(name, 500, 500) for name in "abc"]
    assert isinstance(plan_llm(machine(10000, *three), QWEN, Policy()), Refuse)
    assert isinstance(plan_llm(machine(2000, CHAT), replace(QWEN, free_ram_mib=1000), Policy()), Refuse)


def test_another_hosts_card_is_not_judged_by_this_one():
    assert not plan_llm(replace(machine(0), ollama_is_local=False), QWEN, Policy()).on_cpu
    assert plan_llm(replace(machine(12000, CHAT), ollama_is_local=False), QWEN, Policy()).on_cpu


def test_a_spilled_model_is_reloaded_if_it_is_ours_and_would_fit_and_otherwise_reported():
    spilled = replace(OURS, vram_mib=1629)
    assert isinstance(plan_llm(machine(8000, spilled), QWEN, Policy()), Unload)
    for snapshot in (machine(500, spilled), machine(8000, replace(spilled, ours=False))):
        plan = plan_llm(snapshot, QWEN, Policy())
        assert plan.fallback and "50% of qwen is on the CPU" in plan.reason


@st.composite
def machines(draw):
    """Cards of 2 to 80 GB, each with any mix of other programs, Ollama models and other rambles."""
    cards, residents, bookings = [], [], []
    for uuid in "abc"[: draw(st.integers(1, 3))]:
        free = total = 1024 * draw(st.sampled_from([2, 3, 4, 6, 8, 12, 16, 24, 48, 80]))
        processes = []
        for kind in draw(
            st.lists(st.sampled_from(["game", "ours", "theirs", "backlog", "live", "queued"]), max_size=4)
        ):
            mib, pid = free * draw(st.integers(1, 100)) // 100, len(processes) + 10 * len(cards) + 1
            if kind in ("backlog", "live", "queued"):
                bookings.append(Booking(pid, uuid, mib, kind != "backlog", kind == "queued", worker=pid))
                mib = mib * draw(st.integers(0, 2)) // 2 * (kind != "queued")
            elif kind != "game":
                name = "qwen" if not residents and draw(st.booleans()) else f"model{pid}"
                size = mib + draw(st.sampled_from([0, 1000]))
                residents.append(Resident(name, size, mib, draw(st.sampled_from([4096, 8192])), ours=kind == "ours"))
            processes.append(Process(pid, "ollama" if kind in ("ours", "theirs") else kind, mib))
            free -= mib
        visible, modern = draw(st.sampled_from([(True, True)] * 4 + [(True, False), (False, True)]))
        cards.append(Card(uuid, uuid, total, free, tuple(processes), visible, modern))
    return Snapshot(tuple(cards), tuple(residents), tuple(bookings), draw(st.sampled_from([True] * 4 + [False])))


policies = st.builds(
    Policy, device=st.sampled_from(["auto", "cuda"]), unload_others=st.booleans(), use_resident_llm=st.booleans()
)
needs = st.builds(
    Need,
    shape=st.sampled_from([foresee(size)[1] for size in ("tiny", "small", "turbo", "large")]),
    live=st.booleans(),
    llm_mib=st.sampled_from([0, 3700, 20000]),
    corrections=st.just({}) | st.just({("a", "float16"): 1.4, ("b", "int8_float16"): 0.8}),
)


def spare_mib(snapshot, uuid):
    """Worked out apart from the planner: the card, less every tenant at the larger of what it holds and booked."""
    [card] = [card for card in snapshot.cards if card.uuid == uuid]
    booked = {each.worker: each.mib for each in snapshot.bookings if not each.waiting}
    return card.total_mib - HEADROOM_MIB - sum(max(each.mib, booked.get(each.pid, 0)) for each in card.processes)


def carry_out(unload, snapshot, policy, obeys):
    [resident] = [each for each in snapshot.residents if each.name == unload.model]
    assert resident.ours or policy.unload_others
    if not obeys:
        return snapshot
    cards = list(snapshot.cards)
    runners = [(n, each) for n, card in enumerate(cards) for each in card.processes if each.is_ollama]
    number, runner = next((n, each) for n, each in runners if each.mib == resident.vram_mib)
    rest = tuple(each for each in cards[number].processes if each != runner)
    cards[number] = replace(cards[number], free_mib=cards[number].free_mib + runner.mib, processes=rest)
    return replace(snapshot, cards=tuple(cards), residents=tuple(set(snapshot.residents) - {resident}))


@settings(max_examples=400)
@given(machines(), needs, policies, st.booleans())
def test_no_plan_oversubscribes_and_every_job_ends_even_if_every_worker_fails(snapshot, need, policy, obeys):
    for _ in range(60):
        step = plan_whisper(snapshot, need, policy)
        assert step.reason.endswith(".")
        if isinstance(step, Unload):
            snapshot, need = carry_out(step, snapshot, policy, obeys), replace(need, stuck=need.stuck | {step.model})
        elif isinstance(step, Wait):
            need = replace(need, waited_s=need.waited_s + 10)
        elif isinstance(step, WhisperPlan) and step.card:
            estimate = whisper_mib(need.shape, step.compute_type, step.batch)
            assert estimate * need.corrections.get((step.card, step.compute_type), 1) <= spare_mib(snapshot, step.card)
            assert next(card for card in snapshot.cards if card.uuid == step.card).visible
            assert not need.below or estimate < whisper_mib(need.shape, need.below.compute_type, need.below.batch)
            need = replace(need, below=step)
        else:
            assert isinstance(step, Refuse) if policy.device == "cuda" else step.device == "cpu" and step.fallback
            return
    pytest.fail("the job never ended")


@settings(max_examples=400)
@given(machines(), policies, st.integers(300, 30000), st.booleans())
def test_loading_the_language_model_never_evicts_another_or_takes_booked_room(snapshot, policy, size_mib, obeys):
    need = replace(QWEN, size_mib=size_mib)
    for _ in range(len(snapshot.residents) + 1):
        step = plan_llm(snapshot, need, policy)
        if not isinstance(step, Unload):
            break
        snapshot, need = carry_out(step, snapshot, policy, obeys), replace(need, stuck=need.stuck | {step.model})
    assert not isinstance(step, Unload)
    if isinstance(step, LlmPlan) and not step.resident and not step.on_cpu:
        at_risk = any(each.vram_mib and not each.ours for each in snapshot.residents)
        if snapshot.ollama_is_local and (at_risk or snapshot.bookings):
            assert need.card_mib <= spare_mib(snapshot, step.card)
        assert snapshot.ollama_is_local or not at_risk
    if isinstance(step, LlmPlan) and step.model != "qwen":
        assert policy.use_resident_llm
