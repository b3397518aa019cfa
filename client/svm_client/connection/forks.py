"""Refuses calls in a forked child, where gRPC's threads are gone and its locks may be held for ever."""

import os
from weakref import WeakSet

from svm_client.errors import SvmError

connected: WeakSet[object] = WeakSet()
_inherited: list[object] = []
"""In a child, the parent's connections. They are held for good, since freeing a channel also touches gRPC."""

os.register_at_fork(after_in_child=lambda: _inherited.extend(connected))


def is_unsafe_child() -> bool:
    return bool(_inherited)


def refuse_unsafe_child() -> None:
    if _inherited:
        raise SvmError(
            "this process was forked while a Client was connected, and gRPC cannot be used in it; close "
            'clients before the fork, or start processes by "spawn" or "forkserver"'
        )
