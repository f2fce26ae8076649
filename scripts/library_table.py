"""Usage: library_table.py [[--update] BUILD REPORTS]

Prints the row of scripts/test-libraries for the reports in the folder REPORTS, or without
arguments the table's heading. What is unexplained goes to standard error, and makes the exit
code 1. --update also puts the row into results/libraries.tsv and docs/libraries.md.
"""
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COUNTS = ("passed", "mistrusted", "skipped", "lacking", "known_bugs", "unexplained")
COLUMNS = ("build", "version", "runtime", "isa", "cases", *COUNTS, "bugs")
HEADING = ("| Build | oneDNN | Threads | Cases | Passed | Mistrusted | Skipped | Lacking "
           "| Known bugs | Unexplained |\n|---|---|---|--:|--:|--:|--:|--:|--:|--:|\n")


def classify(case: dict[str, Any]) -> str:
    """The column that counts a case."""
    if "known_deviation" in case:
        return "known_bugs"
    if case["gate"] != "ok":
        return "unexplained"
    if case["status"] == "SKIPPED" and re.search(r"oneDNN 3\.\d+ has no ", case["reason"]):
        return "lacking"
    return str(case["status"]).lower()


def make_row(build: str, folder: Path) -> tuple[dict[str, str], list[str]]:
    """A build's row, and what is wrong with its runs."""
    reports = {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}
    cases = [case for report in reports.values() for case in report["cases"]]
    counts = Counter(map(classify, cases))
    bugs = Counter(case["known_deviation"] for case in cases if "known_deviation" in case)
    info = dict(line.split(None, 1) for line in (folder / "info.txt").read_text().splitlines())
    row = {
        "build": build,
        "version": reports["smoke"]["library"]["version"],
        "runtime": info.get("runtime", "unknown"),
        "isa": info["isa"],
        "cases": str(len(cases)),
        **{column: str(counts[column]) for column in COUNTS},
        "bugs": " ".join(f"{name}:{count}" for name, count in sorted(bugs.items())) or "-",
    }
    faults = [f"{case['status']} {case['repro']}\n    {case.get('reason', '')}"
              for case in cases if classify(case) == "unexplained"]
    faults += [f"{name} did not run to its end" for name in reports if reports[name].get("partial")]
    if not counts["passed"]:
        faults.append("no case passed, so nothing was shown")
    return row, faults


def to_markdown(row: dict[str, str]) -> str:
    counts = (f"{int(row[column]):,}" for column in ("cases", *COUNTS))
    return f"| `{row['build']}` | {' | '.join((row['version'], row['runtime'], *counts))} |\n"


def update(row: dict[str, str]) -> None:
    """A row replaces that of the same build, or else is added at the end."""
    table, page = ROOT / "results/libraries.tsv", ROOT / "docs/libraries.md"
    lines = [line.split("\t") for line in table.read_text().splitlines()[1:]]
    rows = {line[0]: dict(zip(COLUMNS, line)) for line in lines} | {row["build"]: row}
    table.write_text("".join("\t".join(cells) + "\n"
                             for cells in (COLUMNS, *(each.values() for each in rows.values()))))
    before, _, rest = page.read_text().partition(HEADING)
    after = re.sub(r"\A(\|.*\n)*", "", rest)
    page.write_text(before + HEADING + "".join(map(to_markdown, rows.values())) + after)


def main(arguments: list[str]) -> int:
    if not arguments:
        print(*COLUMNS, sep="\t")
        return 0
    build, folder = arguments[-2:]
    row, faults = make_row(build, Path(folder))
    print(*row.values(), sep="\t")
    if arguments[0] == "--update":
        update(row)
    for fault in faults:
        print(f"{build}: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
