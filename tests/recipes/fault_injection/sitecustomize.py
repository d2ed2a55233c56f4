"""Loaded into each process of a build, to inject a failure at a chosen write to the disk.

Most toy stages take milliseconds, so an externally timed signal would nearly always arrive during
an import. A location is a stage's directory name, or `publishing` for the system and the report.
"""

import json
import os
import re
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

CONFIG = json.loads(os.environ["FAILURE_CONFIG"])
BUILD_PID = int(os.environ.setdefault("FAILURE_BUILD_PID", str(os.getpid())))
LOCATION_PATTERN = re.compile(
    rf"{re.escape(CONFIG['out'])}/(?:stages/([^/]+)\.partial|(?!stages))(.*)"
)
write_counts = Counter()


def audit_write(event, arguments):
    opens_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not opens_to_write and event not in ("os.mkdir", "os.rename", "shutil.rmtree"):
        return
    if not (match := LOCATION_PATTERN.match(str(arguments[0]))):
        return
    location, rest = match[1] or "publishing", match[2]
    write_counts[location] += 1
    if rest == "/meter.txt" and location.startswith("train"):
        # A toy model finishes before a periodic checkpoint is due.
        scratch_directory = Path(arguments[0]).with_name("scratch")
        sys.modules["antiphon.training.trainer"].request_checkpoint(scratch_directory)
    if "write_log" in CONFIG:
        with Path(CONFIG["write_log"]).open("a") as write_log:
            print(location, file=write_log)
    elif location in CONFIG["failure_points"]:
        # A resumed stage has fewer writes, so its last write triggers any later failure point.
        is_last = event == "os.rename" and (not rest or rest.endswith("report.html"))
        if is_last or write_counts[location] >= CONFIG["failure_points"][location]:
            inject_failure(location)


def inject_failure(location):
    del CONFIG["failure_points"][location]
    with suppress(FileExistsError):  # Only the first worker to reach its point fails.
        Path(CONFIG["marker"]).symlink_to(location)
        FAILURES[CONFIG["failure"]]()
    if CONFIG["failure"] != "fill":
        time.sleep(600)


def fill_disk():
    with suppress(OSError), Path(CONFIG["out"]).with_name("filler").open("wb", 0) as filler:
        while True:
            filler.write(bytes(1 << 16))


FAILURES = {
    "kill": lambda: os.kill(BUILD_PID, signal.SIGKILL),
    "interrupt": lambda: os.killpg(BUILD_PID, signal.SIGINT),  # to every process, as Ctrl-C is
    "kill worker": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "fill": fill_disk,
}
sys.addaudithook(audit_write)
