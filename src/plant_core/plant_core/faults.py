"""Faults, as nodes show them and as events and alerts tell of them."""


def kind_of(message: str) -> str:
    """Return what stays the same while a fault lasts: its message without the counts."""
    return "".join(letter for letter in message if not letter.isdigit())
