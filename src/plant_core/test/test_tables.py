import math

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_core.errors import GrowboxError
from plant_core.io.tables import csv_text, has_columns, read_table


def read(path):
    table = read_table(path, has_columns("x_cm", "y_cm"), "columns x_cm,y_cm")
    return np.column_stack([table.numbers("x_cm"), table.numbers("y_cm")])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


@given(
    points=st.lists(st.tuples(*[st.integers(-99999, 99999)] * 2), min_size=1, max_size=8),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from([("x_cm", "y_cm"), ("X (cm)", "Y (cm)"), (" X-CM ", '"y cm"')]),
    title=st.sampled_from([[], ["Bohnen, März 2027", ""], ["sep=;"]]),
)
def test_any_way_of_saving_gives_the_same_numbers(
    file, points, dialect, encoding, newline, header, title
):
    separator, mark = dialect
    rows = [separator.join(f"{n / 100:.2f}".replace(".", mark) for n in p) for p in points]
    lines = [*title, separator.join(header), *rows, separator, ""]
    file.write_bytes(newline.join(lines).encode(encoding))
    assert read(file) == pytest.approx(np.array(points) / 100)


@given(st.binary(max_size=200), st.sampled_from([b"", b"x_cm,y_cm\n", b"PK\x03\x04"]))
def test_any_bytes_give_numbers_or_one_line(file, noise, start):
    file.write_bytes(start + noise)
    try:
        assert read(file).shape[1] == 2
    except GrowboxError as error:
        assert str(file) in str(error)
        assert "\n" not in str(error)


def test_a_workbook_is_read_from_whichever_sheet_holds_the_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["notes"])
    sheet = workbook.create_sheet()
    for row in (["Targets"], ["x_cm", "y_cm"], [1.234, 6], [None, None], [-5, None]):
        sheet.append(row)
    workbook.save(tmp_path / "table.xlsx")
    np.testing.assert_array_equal(read(tmp_path / "table.xlsx"), [[1.234, 6], [-5, math.nan]])


@pytest.mark.parametrize(
    ("text", "first"),
    [('"1,234",0.5', 1234), ('"1,234","0,5"', 1.234), ('"1.234,5",1', 1234.5), ("−3,1", -3)],
)
def test_other_cells_tell_a_decimal_comma_from_thousands(file, text, first):
    file.write_text(f"x_cm,y_cm\n{text}\n")
    assert read(file)[0, 0] == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("x_cm,y_cm\n", "no rows"),
        ("a,b\n1,2\n", "needs columns x_cm,y_cm"),
        ("x_cm,y_cm\n1,2\n3", "line 3: the file ends in the middle"),
        ("x_cm,y_cm\n1,5,2,5\n", "more cells than headings"),
        ("x_cm;y_cm\n1,234;2\n", "decimal or thousands"),
        ("x_cm,y_cm\n1,inf\n", "must be a number"),
        ("x_cm,y_cm\n# a comment, skipped\n#DIV/0!,2\n", "line 3: x_cm is '#DIV/0!'"),
        ("x_cm,y_cm,x_cm\n1,2,3\n", "two columns"),
    ],
)
def test_bad_tables_name_the_cause(file, text, cause):
    file.write_text(text)
    with pytest.raises(GrowboxError, match=cause):
        read(file)


def test_written_text_is_never_a_formula():
    assert csv_text([["=cmd()", -1.5, math.nan, None]]) == "'=cmd(),-1.5,,\n"
