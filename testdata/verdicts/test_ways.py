"""Each test ends in the way that it is named for."""

import ctypes
import os


def test_passes() -> None:
    assert os.getpid() > 0


def test_fails() -> None:
    assert os.getpid() == 0


def test_faults() -> None:
    ctypes.string_at(0)


def test_leaves() -> None:
    os._exit(0)


def test_freed() -> None:
    ctypes.CDLL("./libshop.so").freed()
