"""Errors and faults, which users are meant to read."""


class GrowboxError(Exception):
    """A problem that the user can fix: one line naming the file, the cause and the fix."""


def kind_of(message: str) -> str:
    """Return what stays the same while a fault lasts: its message without the counts."""
    return "".join(letter for letter in message if not letter.isdigit())
