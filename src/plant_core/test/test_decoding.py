import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plant_core.io.tables import decode

TYPED = "abcxyz XYZ019.,;:#-\t\näöüßéèêàçñøåÄÖÜ°µ±€–“”"


def is_utf8(content):
    return content.decode(errors="ignore").encode() == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@given(st.text(TYPED + "−σ光🌱", min_size=1, max_size=30))
@example("5 °C")
def test_short_unicode_texts_are_read_as_saved(encoding, text):
    mark = "\ufeff" if encoding.startswith("utf-16") else ""
    assert decode((mark + text).encode(encoding)) == text


# A few pairs, such as `Ä°`, are valid UTF-8 too, and nothing can tell which was meant.
@given(st.text(TYPED, max_size=30).filter(lambda text: not is_utf8(text.encode("cp1252"))))
@example("5 °C")
@example("note\n“left” – 5 €\n")
def test_short_windows_texts_are_read_as_saved(text):
    assert decode(text.encode("cp1252")) == text
