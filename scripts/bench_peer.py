"""Runs a benchdnn binary and dnnprobe in turn on the same lists, and writes their ratios.

Each ratio is formed within one round, so that a machine whose speed drifts favours neither.
"""
import argparse
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

ROOT = Path(__file__).resolve().parent.parent
TOOL = str(ROOT / "build/dnnprobe")
OWN_LISTS = {
    "conv_f32": ["--labels=conv+f32", "--mb=4"],
    "conv_int8": ["--labels=conv+int8", "--mb=4"],
    "conv_many_small": ["--labels=many_small"],
    "matmul_f32": ["--labels=matmul+f32"],
    "matmul_int8": ["--labels=matmul+int8"],
}
LATER_OPS = ["softmax", "norms", "rnn"]  # labels of cases/bench, which are always added
FIRST_FOUR = ["conv_f32", "conv_int8", "matmul_f32", "matmul_int8"]
MOST_TIMED = 24  # cases of a list; benchdnn takes three seconds for each

Row = list[object]


@dataclass
class Run:
    seconds: float
    megabytes: float  # of its largest process
    output: str


@dataclass
class Bench:
    peer: str
    lists: dict[str, list[str]]  # the cases of each, as lines of arguments
    rounds: int


def run(command: list[str]) -> Run:
    """GNU time reads the peak memory: that of a child of Python would start at Python's own."""
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        code = subprocess.call(["time", "-f", "%M", "-o", peak.name, *command], stdout=output)
        seconds = time.perf_counter() - start
        if code:
            sys.exit(f"exit {code}: {' '.join(command)}")
        output.seek(0)
        return Run(seconds, int(peak.read()) * 1024e-6, output.read())


def run_cases(tool: str, cases: list[str], *options: str) -> Run:
    """benchdnn takes one driver at a time, so a list with several is one run for each."""
    runs = []
    for driver in dict.fromkeys(case.split()[0] for case in cases):
        with tempfile.NamedTemporaryFile("w") as batch:
            batch.writelines(f"--reset {case.removeprefix(driver)}\n"
                             for case in cases if case.split()[0] == driver)
            batch.flush()
            runs.append(run([tool, driver, *options, f"--batch={batch.name}"]))
    return Run(sum(one.seconds for one in runs), max(one.megabytes for one in runs),
               "".join(one.output for one in runs))


def list_cases(*arguments: str) -> list[str]:
    lines = re.findall(r"__REPRO: --mode=L (.*)", run([TOOL, "--mode=L", *arguments]).output)
    return [re.sub(r"(?<=[0-9])_?n\S*'?$", "", line).replace("'", "") for line in lines]


def read_lists(folder: Path | None) -> dict[str, list[str]]:
    suite = str(ROOT / "cases/bench")
    later = {name: list_cases(f"--labels={name}", suite) for name in LATER_OPS}
    if not folder:
        return {name: list_cases(*words, suite) for name, words in OWN_LISTS.items()} | later
    paths = sorted(path for path in folder.glob("*_*") if not path.name.startswith("shapes_"))
    if not paths:
        sys.exit(f"{folder} has no list named DRIVER_NAME, such as conv_f32")
    return {p.name: list_cases(f"--{p.name.split('_')[0]}", f"--batch={p}") for p in paths} | later


def group_of(name: str) -> str:
    if "small" in name:
        return ""
    return ("conv and matmul in f32 and int8" if name in FIRST_FOUR
            else "softmax, norms and rnn" if name in LATER_OPS else "the other model-sized lists")


def median_of(runs: list[Run], figure: str) -> float:
    return float(statistics.median(getattr(one, figure) for one in runs))


def spread(dividends: list[Run], divisors: list[Run]) -> list[float]:
    ratios = [a.seconds / b.seconds for a, b in zip(dividends, divisors)]
    return [statistics.median(ratios), min(ratios), max(ratios)]


def verdict(bench: Bench) -> Iterator[Row]:
    """`over_running` is dnnprobe's time over its own with --mode=R, which checks nothing."""
    yield ["list", "cases", "benchdnn_s", "dnnprobe_s", "ratio", "least", "greatest",
           "over_running", "benchdnn_mb", "dnnprobe_mb"]
    groups: dict[str, list[float]] = {}
    for name, cases in bench.lists.items():
        theirs, ours, bare = [], [], []
        for _ in range(bench.rounds):
            theirs.append(run_cases(bench.peer, cases))
            ours.append(run_cases(TOOL, cases))
            bare.append(run_cases(TOOL, cases, "--mode=R"))
        # Listing takes what the supervisor holds beside its worker.
        supervisor = run_cases(TOOL, cases, "--mode=L").megabytes
        yield [name, len(cases), median_of(theirs, "seconds"), median_of(ours, "seconds"),
               *spread(theirs, ours), spread(ours, bare)[0],
               median_of(theirs, "megabytes"), median_of(ours, "megabytes") + supervisor]
        groups.setdefault(group_of(name), []).append(spread(theirs, ours)[0])
    for group, ratios in groups.items():
        if group:
            yield [f"geometric mean of {group}", "", "", "", statistics.geometric_mean(ratios)]


def tenfold(case: str) -> str:
    """The batch is the first dimension of src, and of a second input that has it too."""
    options, descriptor = case.rsplit(" ", 1)
    if descriptor[0].isdigit():
        shapes = [[int(n) for n in sizes.split("x")] for sizes in descriptor.split(":")]
        batch = shapes[0][0]
        has_batch = not case.startswith("--matmul") or len(shapes[0]) > 2
        for i, shape in enumerate(shapes):
            shape[0] *= 10 if i == 0 or (has_batch and shape[0] == batch > 1) else 1
        return f"{options} " + ":".join("x".join(map(str, shape)) for shape in shapes)
    images = re.search(r"mb(\d+)", descriptor)
    return f"{options} --mb={10 * int(images[1] if images else 2)} {descriptor}"


def scaling(bench: Bench) -> Iterator[Row]:
    yield ["list", "tenfold_s", "time_ratio", "least", "greatest", "tenfold_mb", "memory_ratio"]
    for name, cases in bench.lists.items():
        if not group_of(name):
            continue
        plain, large = [], []
        for _ in range(bench.rounds):
            plain.append(run_cases(TOOL, cases))
            large.append(run_cases(TOOL, [tenfold(case) for case in cases]))
        megabytes = median_of(large, "megabytes")
        yield [name, median_of(large, "seconds"), *spread(large, plain), megabytes,
               megabytes / median_of(plain, "megabytes")]


@dataclass
class Timed:
    seconds: float
    least_ms: float


def time_case(tool: str, case: str, *options: str) -> Timed:
    timed = run_cases(tool, [case], "--mode=P", "--perf-template=least,%-time%", *options)
    return Timed(timed.seconds, float(re.findall(r"^least,(\d\S*)", timed.output, re.M)[0]))


def timing_row(name: str, cases: list[tuple[Timed, Timed, Timed]]) -> Row:
    step = math.ulp(1000 * time.time())
    their_seconds = sum(theirs.seconds for _, theirs, _ in cases)
    our_seconds = sum(ours.seconds for ours, _, _ in cases)
    lower, middle, upper = statistics.quantiles(a.least_ms / b.least_ms for a, b, _ in cases)
    return [name, len(cases), their_seconds, our_seconds, our_seconds / their_seconds,
            1000 * statistics.median(b.least_ms for _, b, _ in cases), middle, lower, upper,
            statistics.median(a.least_ms // step * step / b.least_ms for a, b, _ in cases),
            statistics.median(c.least_ms / b.least_ms for _, b, c in cases)]


def timing(bench: Bench) -> Iterator[Row]:
    """The ratios are of dnnprobe's least time for a case over benchdnn's, in one round.

    benchdnn's clock is a double that counts milliseconds since 1970, so it moves in steps of a
    quarter of a microsecond, and its least time is rounded down to one. `on_its_clock` is the
    median ratio with dnnprobe's times rounded in the same way. `control` is that of benchdnn
    itself, given only as long as dnnprobe took.
    """
    yield ["list", "cases", "benchdnn_s", "dnnprobe_s", "share", "median_us",
           "median_ratio", "lower_quartile", "upper_quartile", "on_its_clock", "control"]
    everything = []
    for name, cases in bench.lists.items():
        if name not in OWN_LISTS:
            continue
        timed = []
        # An odd step does not keep in time with the sweeps of a long list.
        for case in cases[::(len(cases) // MOST_TIMED) | 1]:
            ours, theirs = time_case(TOOL, case), time_case(bench.peer, case)
            as_long = f"--max-ms-per-prb={round(1000 * ours.seconds)}"
            timed.append((ours, theirs, time_case(bench.peer, case, as_long)))
        everything += timed
        yield timing_row(name, timed)
    yield timing_row("all", everything)


TABLES: dict[str, tuple[str, Callable[[Bench], Iterator[Row]]]] = {
    "verdict": ("time-to-verdict.tsv", verdict),
    "scaling": ("scaling.tsv", scaling),
    "timing": ("timing.tsv", timing),
}


def main() -> None:
    shared = ROOT.parent / "shared/workloads"
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("benchdnn")
    parser.add_argument("workloads", nargs="?", type=Path,
                        default=shared if shared.is_dir() else None,
                        help="a folder of batch files; by default ../shared/workloads, "
                             "or else cases/bench")
    parser.add_argument("rounds", nargs="?", type=int, default=5)
    parser.add_argument("--only", default=",".join(TABLES), help="some of: %(default)s")
    parser.add_argument("--lists", help="only the lists whose names match this regular expression")
    parser.add_argument("--out", type=Path, default=ROOT / "results")
    options = parser.parse_args()
    if not os.access(options.benchdnn, os.X_OK) or options.rounds < 1:
        parser.error("name a benchdnn binary that can be run, and at least one round")
    if not shutil.which("time"):
        parser.error("GNU time is needed, to read the peak memory")
    if unknown := set(options.only.split(",")) - set(TABLES):
        parser.error(f"--only has no table {unknown.pop()}")

    lists = {name: cases for name, cases in read_lists(options.workloads).items()
             if re.search(options.lists or "", name)}
    bench = Bench(os.path.abspath(options.benchdnn), lists, options.rounds)
    facts = re.findall(r"^(?:version|cpu|isa|threads) .*", run([TOOL, "info"]).output, re.M)
    for name in options.only.split(","):
        file, table = TABLES[name]
        lines = [f"# {fact}" for fact in facts]
        for row in table(bench):
            lines.append("\t".join(f"{x:.3g}" if isinstance(x, float) else str(x) for x in row))
            print(lines[-1], flush=True)
        (options.out / file).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
