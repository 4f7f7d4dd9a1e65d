"""Kills ramble's commands with `kill -9` at random moments, and checks that nothing is lost, doubled or unforgotten.

.venv/bin/python -m scripts.crash_test [--kills 1000] [--seed 1]

Whatever its owner could see after a kill and the next command must be just what an undisturbed command leaves. Half of
the kills fall anywhere in a command's time, and half just after it starts git or changes a file.
"""

import argparse
import contextlib
import gc
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from ramble.config import load
from scripts.crash_test import world
from scripts.crash_test.victim import Ended, Kill, forked

_NEXT = ("run", "nothing")  # A command that has nothing of its own to do.


class Fault(Exception):
    pass


class Trial:
    """One scenario, with what it leaves when nothing disturbs it."""

    def __init__(self, scenario: world.Scenario) -> None:
        self._scenario, self._groups, self.landed = scenario, [], 0
        self._reset()
        self._known = world.recordings_since(set()) if scenario.forget_afterwards else set()
        self._before = self._settled()
        self._reset()
        self._whole = self._give(*scenario.command)
        self._after = self._again = self._look()
        if scenario.command[0] == "close":  # A second one has something to say: what the first one's sync brought.
            self._give(*scenario.command)
            self._again = self._look()
        self._forgotten = self._forget() if scenario.forget_afterwards else self._after
        assert self._after != self._before, scenario
        said = [text for text, _ in self._again["utterances"] if text]
        assert len(said) == len(set(said)) and not self._again["faults"], (scenario, self._again)
        assert not [one for one in self._forgotten["traces"] if one[0] in scenario.gone], (scenario, self._forgotten)

    def kill(self, chance: random.Random, most: int) -> None:
        """Sets `landed` to how many kills fell while the command ran. The command that recovers may be killed too."""
        self._reset()
        scenario, self.landed = self._scenario, 0
        command, whole = scenario.command, self._whole
        while killed := self._give(*command, kill=_moment(whole, chance)).status:
            self.landed += 1
            if self.landed == most or chance.random() < 0.45:
                break
            if not scenario.repeatable:
                command, whole = _NEXT, self._idle
        if not self.landed:
            return
        if scenario.repeatable and not killed:
            found = self._look()
        elif scenario.repeatable or (found := self._settled()) == self._before:  # Any other is done, or not begun.
            self._give(*scenario.command)
            found = self._look()
        if found != self._again:
            _compare(found, self._after)
        if scenario.forget_afterwards:
            _compare(self._forget(), self._forgotten)

    def _give(self, *command: object, kill: Kill | None = None) -> Ended:
        ended = forked(command, Path("log"), kill)
        if kill and ended.status == -signal.SIGKILL:
            self._groups.append(ended.pid)
        elif ended.status:
            raise Fault(f"`ramble {command[0]}` exited {ended.status}: {Path('log').read_text().splitlines()[-1]}")
        return ended

    def _settled(self) -> dict[str, object]:
        """After the next command. A hand edit counts the same, recorded or not."""
        self._idle = self._give(*_NEXT)
        load().memory().record_edits()
        return self._look()

    def _forget(self) -> dict[str, object]:
        for recording in sorted(world.recordings_since(self._known)):
            self._give("forget", recording)
        return self._look()

    def _look(self) -> dict[str, object]:
        self.end_orphans()
        return world.outcome(self._scenario.repo)

    def end_orphans(self) -> None:
        """Those that are still at work after the next command has finished."""
        while self._groups:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._groups.pop(), signal.SIGKILL)

    def _reset(self) -> None:
        world.use(self._scenario.repo)
        Path("log").write_text("")
        for name in (self._scenario.repo, "remote", "home"):
            shutil.rmtree(name)
            shutil.copytree(Path("../start", name), name)
        if self._scenario.command == ("sync",):  # It refuses while a hand edit is uncommitted.
            world.git("box", "commit", "--quiet", "--all", "-m", "Tick")


def _moment(whole: Ended, chance: random.Random) -> Kill:
    alone = chance.random() < 0.5
    if chance.random() < 0.5:
        return Kill(0, chance.uniform(0, whole.seconds), alone)
    return Kill(chance.randrange(whole.steps), chance.expovariate(1 / 0.003), alone)


def _compare(found: dict[str, object], wanted: dict[str, object]) -> None:
    def difference(got: object, right: object) -> str:
        if isinstance(got, list) and isinstance(right, list) and Counter(got) != Counter(right):
            return f"has {list(Counter(got) - Counter(right))} and lacks {list(Counter(right) - Counter(got))}"
        return f"is {got}, not {right}"

    if wrong := [f"{key} {difference(found[key], right)}" for key, right in wanted.items() if found[key] != right]:
        raise Fault("; ".join(wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop early, after so long")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="the scenarios that begin so")
    arguments = parser.parse_args()
    end, scratch = time.monotonic() + 60 * arguments.minutes, Path(tempfile.mkdtemp(prefix="ramble-crash-")).resolve()
    world.enter(scratch / "world")
    scenarios = {name: one for name, one in world.prepare().items() if name.startswith(tuple(arguments.only))}
    shutil.copytree(".", "../start")
    gc.freeze()

    chance, trials, kills, faults = random.Random(arguments.seed), {}, Counter(), 0
    while kills.total() < arguments.kills and time.monotonic() < end:
        untried = [name for name in scenarios if not kills[name]]  # So that even a short run kills every command.
        [name] = untried[:1] or chance.choices(list(scenarios), [one.weight for one in scenarios.values()])
        trial = trials[name] = trials.get(name) or Trial(scenarios[name])
        try:
            trial.kill(chance, arguments.kills - kills.total())
        except Fault as fault:
            faults += 1
            trial.end_orphans()
            print(f"{name}: {fault} (kept in {shutil.copytree('.', scratch / f'fault-{faults}')})", flush=True)
        kills[name] += trial.landed
    print(f"{kills.total()} kills, {faults} faults: " + ", ".join(f"{name} {number}" for name, number in kills.items()))
    if faults:
        sys.exit(1)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
