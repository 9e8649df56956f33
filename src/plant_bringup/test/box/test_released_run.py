"""A real run that release 0.1.0 began goes on under this one."""

import json
import time


def test_an_unfinished_format_1_run_resumes_with_its_targets_and_bag(format1, small_box_run):
    run = small_box_run
    (format1 / "unfinished").rename(run.folder.path)
    kept, bag = run.folder.steps_file.read_bytes(), run.folder.bag / "bag_0.mcap"
    bag_size = bag.stat().st_size
    # The box is switched on again an hour after its last photo.
    clock = json.loads(run.folder.clock_file.read_text())
    clock["reading"]["boot_id"] = "the boot before"
    run.folder.clock_file.write_text(json.dumps(clock))
    run.box.move_wall_clock((clock["reading"]["wall_ns"] - time.time_ns()) / 1e9 + 3600)
    run.box.hold_uptime(10**9)
    run.start("--rig", str(format1 / "rig.yaml"))
    run.until(lambda: run.folder.photo(8).exists())
    assert run.folder.steps_file.read_bytes().startswith(kept)
    last = run.rows[-1]
    assert (last["time_min"], last["status"], last["target_x_cm"]) == ("95.0", "ok", "-1.0")
    run.until(lambda: bag.stat().st_size > bag_size)
