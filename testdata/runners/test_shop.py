"""The second test reads from the null address."""

import ctypes


def test_adds() -> None:
    assert 1 + 1 == 2


def test_reads() -> None:
    assert ctypes.string_at(0)
