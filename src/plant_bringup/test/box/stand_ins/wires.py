"""How the stand-in libraries reach the pretend box, which lives in the test's process."""

import os
import threading
from multiprocessing.connection import Client

_lock = threading.Lock()
_box = Client(os.environ["FAKE_BOX"] + "/wires")


def call(name, *arguments):
    with _lock:
        _box.send((name, arguments))
        return _box.recv()
