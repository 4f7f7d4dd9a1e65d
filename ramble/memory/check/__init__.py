"""Auditing a repository: its files as they stand, and every commit that led to them."""

from ramble.memory.check import appending, decisions, history, links, topic_map
from ramble.memory.check.finding import Finding
from ramble.memory.store import Memory

__all__ = ["Finding", "check"]


def check(memory: Memory, *, notes: bool = False) -> list[Finding]:
    """What is wrong, by file and line. With `notes`, also what is worth knowing and does not fail."""
    with memory.locked():  # A filing that is half written would look like damage.
        memory.index.refresh()
        found = [*links.findings(memory), *topic_map.findings(memory)]
        past = history.History(memory.git)
    filed = {copy.digest[:8] for summary in memory.index.summaries for copy in summary.fingerprints}
    found += [*appending.findings(past, filed), *appending.charter_findings(past), *decisions.findings(past)]
    return sorted(
        (one for one in dict.fromkeys(found) if one.fails or notes), key=lambda one: (not one.fails, one.path, one.line)
    )
