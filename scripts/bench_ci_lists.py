"""Checks each of benchdnn's CI lists with a benchdnn binary and with dnnprobe in turn.

`ratio` is the median of benchdnn's time over dnnprobe's, each formed within one round. `checked`
counts the cases that a tool did not skip. `run` is the number that both were given. It is NA where
benchdnn was built without the list's feature, or where no sample in which both tools check a case
fits into --limit. `unchecked_ratio` is for dnnprobe with --mode=R, which creates and executes each
kernel once and checks nothing. No check can beat that ratio.
"""
import argparse
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from bench_peer import ROOT, TOOL, Row, list_cases, run

# Neighbours in a list share primitives, which both tools then find in oneDNN's cache.
NEIGHBOURS = 8
GOLDEN_RATIO = (1 + 5 ** 0.5) / 2


@dataclass
class Check:
    seconds: float
    cpu_seconds: float
    checked: int


def sample(cases: list[str], size: int) -> list[str]:
    """One run of neighbours from each equal part, at a place that keeps time with no sweep."""
    length = max(1, min(NEIGHBOURS, size // NEIGHBOURS))
    parts = size // length
    starts = (int(part * len(cases) / parts
                  + (part + 1) * GOLDEN_RATIO % 1 * (len(cases) / parts - length))
              for part in range(parts))
    return [case for start in starts for case in cases[start:start + length]]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def check(tool: list[str], path: Path, batch: str, limit: float | None) -> Check | None:
    """None if the tool did not get to its summary. Known bugs fail, so the exit code is ignored."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start, cpu_start = time.perf_counter(), cpu_seconds()
        # With a pipe, Python waits for the end and does not poll for it.
        subprocess.run([*tool, f"--{path.parent.name}", f"--batch={batch}"], cwd=path.parent,
                       stdout=output, stderr=subprocess.PIPE, timeout=limit, check=False)
        seconds = time.perf_counter() - start
        output.seek(0)
        counts = re.search(r"^tests:([1-9]\d*) .* skipped:(\d+)", output.read(), re.M)
    if not counts:
        return None
    return Check(seconds, cpu_seconds() - cpu_start, int(counts[1]) - int(counts[2]))


def check_in_turn(options: argparse.Namespace, path: Path, cases: list[str] | None
                  ) -> list[tuple[Check, Check, Check]]:
    """Empty if a tool cannot run the list. Without `cases` it is run whole."""
    rounds: list[tuple[Check, Check, Check]] = []
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"--reset {case.split(' ', 1)[1]}\n" for case in cases or [])
        file.flush()
        batch = file.name if cases else path.name
        for _ in range(options.rounds):
            limit = None if rounds else options.limit
            theirs = check([options.benchdnn], path, batch, limit)
            ours = theirs and check([TOOL], path, batch, limit)
            bare = ours and check([TOOL, "--mode=R"], path, batch, None)
            if not theirs or not ours or not bare or not ours.checked or not theirs.checked:
                return []
            rounds.append((theirs, ours, bare))
    return rounds


def measure(options: argparse.Namespace, path: Path) -> tuple[Row, tuple[float, float] | None]:
    os.chdir(path.parent)
    cases = list_cases(f"--{path.parent.name}", f"--batch={path.name}")
    size = min(options.cases or len(cases), len(cases))
    rounds: list[tuple[Check, Check, Check]] = []
    while size:
        chosen = sample(cases, size) if size < len(cases) else None
        try:
            rounds = check_in_turn(options, path, chosen)
            size = len(chosen or cases)
            break
        except subprocess.TimeoutExpired:
            size //= 3
    if not rounds:
        return [path.name, len(cases), "NA"], None
    ratios = [theirs.seconds / ours.seconds for theirs, ours, _ in rounds]
    medians = [statistics.median(getattr(pair[tool], figure) for pair in rounds)
               for figure in ("seconds", "cpu_seconds") for tool in (0, 1)]
    ratio = statistics.median(ratios)
    unchecked = statistics.median(theirs.seconds / bare.seconds for theirs, _, bare in rounds)
    return [path.name, len(cases), size, *(one.checked for one in rounds[0][:2]), *medians,
            ratio, unchecked, min(ratios), max(ratios)], (ratio, unchecked)


def table(options: argparse.Namespace, paths: list[Path]) -> Iterator[Row]:
    head: Row = ["list", "cases", "run", "benchdnn_checked", "dnnprobe_checked", "benchdnn_s",
                 "dnnprobe_s", "benchdnn_cpu_s", "dnnprobe_cpu_s", "ratio", "unchecked_ratio",
                 "least", "greatest"]
    yield head
    ratios = []
    for path in paths:
        row, ratio = measure(options, path)
        ratios += [ratio] if ratio else []
        yield row
    if ratios:
        yield ["geometric mean", *[""] * (head.index("ratio") - 1),
               *(statistics.geometric_mean(column) for column in zip(*ratios))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-ci-lists", description=__doc__)
    parser.add_argument("benchdnn", type=lambda name: str(Path(name).absolute()))
    parser.add_argument("inputs", nargs="?", type=Path,
                        default=ROOT.parent / "shared/benchdnn-inputs",
                        help="benchdnn's inputs folder; by default ../shared/benchdnn-inputs")
    parser.add_argument("--cases", type=int, default=0,
                        help="run an even sample of at most this many of each list")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--limit", type=float,
                        help="where a tool takes more seconds, try a third as many cases")
    parser.add_argument("--only", default="", help="a pattern that the list's name must have")
    parser.add_argument("--out", type=Path, default=ROOT / "results")
    options = parser.parse_args()
    if not os.access(options.benchdnn, os.X_OK) or options.rounds < 1 or options.cases < 0:
        parser.error("name a benchdnn binary that can be run, and at least one round and case")
    paths = [path for path in sorted(options.inputs.resolve().glob("*/test_*_ci"))
             if re.search(options.only, path.name)]
    if not paths:
        sys.exit(f"{options.inputs} has no such list named DRIVER/test_*_ci")

    file = options.out.resolve() / "ci-lists.tsv"
    facts = re.findall(r"^(?:version|cpu|isa|threads) .*", run([TOOL, "info"]).output, re.M)
    lines = [f"# {fact}" for fact in [*facts, f"rounds     {options.rounds}"]]
    for row in table(options, paths):
        lines.append("\t".join(f"{x:.3g}" if isinstance(x, float) else str(x) for x in row))
        print(lines[-1], flush=True)
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
