"""Usage: bench_gate.py FOLDER

Prints the counts of one row of scripts/bench-gate. FOLDER has N.new, the JSON results of each run
against its baseline, and N.code, its exit code. A time is off if it is more than 25% from the
median of that case in all the baselines, which are N.old. A run is unclear if it exits 0 and says
of some case that it cannot tell.
"""
import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator


def cases_of(folder: Path, pattern: str) -> Iterator[dict[str, Any]]:
    for path in folder.glob(pattern):
        yield from json.loads(path.read_text())["cases"]


def main(folder: Path) -> None:
    quiet_ms = defaultdict(list)
    for case in cases_of(folder, "*.old"):
        quiet_ms[case["id"]].append(case["time"]["median_ms"])
    codes = [int(path.read_text()) for path in folder.glob("*.code")]
    rows = list(cases_of(folder, "*.new"))
    off = [case for case in rows
           if abs(case["time"]["median_ms"] / statistics.median(quiet_ms[case["id"]]) - 1) > 0.25]
    unclear = sum(int(path.read_text()) == 0
                  and any("unclear" in case for case in cases_of(folder, f"{path.stem}.new"))
                  for path in folder.glob("*.code"))
    print(len(codes), codes.count(0), codes.count(3), unclear, len(rows),
          sum(case["time"]["disturbed"] for case in rows), len(off),
          sum(not case["time"]["disturbed"] for case in off), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
