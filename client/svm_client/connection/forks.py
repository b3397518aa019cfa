"""gRPC's threads and locks do not survive a fork, and a child that touches them can hang. So it is refused."""

import os
from weakref import WeakSet

from svm_client.errors import SvmError

open_connections: WeakSet[object] = WeakSet()
_inherited: list[object] = []
"""In a child, the parent's connections. They are held for good, since freeing a channel also touches gRPC."""

os.register_at_fork(after_in_child=lambda: _inherited.extend(open_connections))


def is_unsafe_child() -> bool:
    return bool(_inherited)


def refuse_unsafe_child() -> None:
    if _inherited:
        raise SvmError(
            "this process was forked while a Client was open, and gRPC cannot be used in it; open clients "
            'after the fork, or start processes by "spawn" or "forkserver"'
        )
