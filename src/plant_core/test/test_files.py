import pytest

from plant_core.errors import GrowboxError
from plant_core.io.files import check_output, read_limited, whole_file, write_whole


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_an_interrupted_write_leaves_the_earlier_file_alone(tmp_path):
    write_whole(tmp_path / "a.csv", "earlier")
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "a.csv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.csv": "earlier"}


def test_earlier_results_are_kept_unless_they_are_the_same(tmp_path):
    for text in ("one", "two", "two", "three"):
        write_whole(tmp_path / "a.csv", text, keep_earlier=True)
    assert contents(tmp_path) == {"a.csv": "three", "a.csv.~1~": "one", "a.csv.~2~": "two"}


@pytest.mark.parametrize(
    ("out", "cause"), [(".", "folder"), ("in.csv", "also an input"), ("in.csv/x", "cannot be")]
)
def test_hopeless_outputs_are_refused(tmp_path, out, cause):
    (tmp_path / "in.csv").write_text("data")
    with pytest.raises(GrowboxError, match=cause):
        check_output(tmp_path / out, tmp_path / "in.csv")


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * (2**20 + 1))
    with pytest.raises(GrowboxError, match="limit of 1 MB"):
        read_limited(tmp_path / "big", 1)
