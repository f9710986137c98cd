"""Finds the lines that two versions of a file share at their start and at their end."""

_STEPS = (1 << 16, 1 << 8, 1)
"""Large blocks are compared first, so that a file of any size takes few steps in Python."""


def common_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """The number of bytes in the shared first lines, and in the shared last lines. The two never overlap."""
    shortest = min(len(old), len(new))
    head = 0
    for step in _STEPS:
        while head + step <= shortest and old[head : head + step] == new[head : head + step]:
            head += step
    if head < len(old):
        head = old.rfind(b"\n", 0, head) + 1

    tail = 0
    for step in _STEPS:
        while head + tail + step <= shortest and _block(old, tail, step) == _block(new, tail, step):
            tail += step
    if _starts_line(old, len(old) - tail) and _starts_line(new, len(new) - tail):
        return head, tail
    line_end = old.find(b"\n", len(old) - tail)
    if line_end < 0:
        return head, 0
    return head, len(old) - line_end - 1


def _block(data: bytes, from_end: int, size: int) -> bytes:
    end = len(data) - from_end
    return data[end - size : end]


def _starts_line(data: bytes, at: int) -> bool:
    return at == 0 or data[at - 1 : at] == b"\n"
