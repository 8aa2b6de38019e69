"""Compares the results that `job` has left here with what stored.c does on two ranks."""

import json
from pathlib import Path


def read(name):
    return json.loads(Path(f"{name}.json").read_text())


for name in "plain", "probed", "converted":
    report = read(name)
    regions = {row["name"]: row for row in report["regions"]}
    assert report["run"]["complete"] and report["run"]["threads"] == 4, name
    assert (regions["MPI_Send"]["visits"], regions["MPI_Send"]["bytes_sent"]) == (6, 96), name
    assert regions["step"]["visits"] == 6, name
    assert name == "plain" or regions["in_task"]["visits"] == 4, name
assert read("analysis")["messages"].items() >= {"matched": 6, "unmatched": 0}.items()
