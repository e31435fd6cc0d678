"""Reads from the null address in the function that is named, beside a thread that only waits."""

import ctypes
import sys
import threading


def price() -> None:
    ctypes.string_at(0)  # @python_price


def weight() -> None:
    ctypes.string_at(0)  # @python_weight


def wait() -> None:
    started.set()
    threading.Event().wait()


started = threading.Event()
threading.Thread(target=wait, daemon=True).start()
started.wait()
{"price": price, "weight": weight}[sys.argv[1]]()
