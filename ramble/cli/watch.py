import contextlib

from ramble.cli.options import Flags, with_flags
from ramble.output import say, warn


@with_flags
def watch(flags: Flags) -> None:
    """File recordings as they arrive in the inbox, until stopped."""
    from ramble.filing.watch import watch as keep_watch
    from ramble.health.heartbeat import Heartbeat

    with contextlib.suppress(KeyboardInterrupt):
        keep_watch(flags.settings, say, warn, Heartbeat(warn))
