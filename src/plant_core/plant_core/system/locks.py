"""Locks that end with their process, however it ends, and that need no room on a disk."""

import fcntl
import hashlib
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plant_core.errors import GrowboxError

LAST_WRITER_S = 6.0
"""How long the nodes of a runner that was killed may take to notice, and stop."""
POLL_S = 0.05


@contextmanager
def sole_use(name: str, refusal: str) -> Iterator[None]:
    """Hold a name that no other process on this machine can, as an abstract socket."""
    with socket.socket(socket.AF_UNIX) as claim:
        try:
            claim.bind(f"\0growbox-{hashlib.sha256(os.fsencode(name)).hexdigest()}")
        except OSError:
            raise GrowboxError(refusal) from None
        yield


@contextmanager
def folder_lock(folder: Path, *, first: bool) -> Iterator[None]:
    """Every process that writes to a run shares its lock. The `first` must find it free."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        give_up = time.monotonic() + LAST_WRITER_S
        while first and not _is_free(descriptor):
            if time.monotonic() > give_up:
                raise GrowboxError(f"{folder} is in use by another run; stop that one first")
            time.sleep(POLL_S)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def is_locked(folder: Path) -> bool:
    """Whether a run is writing to this folder."""
    if not folder.is_dir():
        return False
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return not _is_free(descriptor)
    finally:
        os.close(descriptor)


def _is_free(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
