"""Targets files as spreadsheets leave them."""

import tracemalloc

import openpyxl
import pytest

from plant_core.errors import GrowboxError
from plant_core.tasks import read_task

ROWS = [["name", "x_cm", "y_cm"], ["a", 3, 6], ["total recall", -5, 9], ["c", -1, 13.5]]
POINTS = [(3, 6), (-5, 9), (-1, 13.5)]


@pytest.mark.parametrize(
    "below",
    [
        [["Total", -3, 28.5]],
        [[], ["Sum:", -3, 28.5], ["MEAN", -1, 9.5]],
        [[None, -3, 28.5, "Grand total"]],
        [["all", "=SUM(B2:B4)", "=SUM($C$2:$C$4)"]],
    ],
)
def test_a_row_of_totals_is_no_target(tmp_path, below):
    workbook = openpyxl.Workbook()
    for row in ROWS + below:
        workbook.active.append(row)
    workbook.save(tmp_path / "targets.xlsx")
    assert [target.point_cm for target in read_task(tmp_path / "targets.xlsx").targets] == POINTS


@pytest.mark.parametrize(("megabytes", "limit"), [(190, "20 MB"), (4, "2,000 rows")])
def test_a_huge_file_is_refused_without_being_held_whole(tmp_path, megabytes, limit):
    with (tmp_path / "targets.csv").open("w") as file:
        file.write("x_cm,y_cm\n" + "1.5,6\n" * 700_000)
        file.truncate(megabytes << 20)
    tracemalloc.start()
    with pytest.raises(GrowboxError, match=f"limit of {limit}"):
        read_task(tmp_path / "targets.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 << 20
