"""Usage: sycl_verdicts.py SUITE usm|buffer CPU.json GPU.json MEMORY_LOG

Prints one row of scripts/sycl-suite's table. What is wrong goes to standard error, and makes the
exit code 1. MEMORY_LOG has the kind of each memory that the GPU's run mapped, one a line.
"""
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, Optional

Cases = dict[str, dict[str, Any]]
NOT_FAILURES = ("PASSED", "MISTRUSTED", "SKIPPED")


def read_cases(path: str) -> Cases:
    """The cases of a run by their ids, which name no engine."""
    if not Path(path).exists():
        sys.exit(f"dnnprobe did not write {path}")
    cases = json.loads(Path(path).read_text())["cases"]
    return {case["id"].replace(" --engine=gpu", ""): case for case in cases}


def verdict(case: Optional[dict[str, Any]]) -> tuple[str, ...]:
    """A failure's reason is left out, since it may count elements that differ from run to run."""
    if case is None:
        return ("not run",)
    if case["status"] == "CRASHED":  # which may be before the kernel has a name
        return (case["status"], case["reason"])
    if case.get("check", {}).get("data") == "edges":  # the last pass, which this GPU does not get
        return ("PASSED", case["kernel"], "")
    reason = case.get("reason", "") if case["status"] == "SKIPPED" else ""
    return (case["status"], case.get("kernel", ""), reason)


def differences(cpu: Cases, gpu: Cases) -> Iterator[str]:
    for name in cpu | gpu:
        verdicts = verdict(cpu.get(name)), verdict(gpu.get(name))
        if verdicts[0] != verdicts[1]:
            yield f"{name}\n    cpu: {' '.join(verdicts[0])}\n    gpu: {' '.join(verdicts[1])}"


def memory_faults(kind: str, gpu: Cases, maps: Counter[str]) -> Iterator[str]:
    """The Graph API takes only pointers, so graphs and attention are on USM in both runs."""
    def kind_of(case: dict[str, Any]) -> str:
        return "usm" if case["op"] in ("graph", "sdpa") else kind

    needed = {kind_of(case) for case in gpu.values() if case["status"] == "PASSED"}
    allowed = {kind_of(case) for case in gpu.values()}
    if not needed:
        yield "no case passed, so nothing was shown"
    for missing in needed - set(maps):
        yield f"no {missing} memory was mapped"
    for stray in set(maps) - allowed:
        yield f"{stray} memory was mapped {maps[stray]} times"


def main(suite: str, kind: str, cpu_path: str, gpu_path: str, log_path: str) -> int:
    cpu, gpu = read_cases(cpu_path), read_cases(gpu_path)
    maps = Counter(Path(log_path).read_text().split())
    different = list(differences(cpu, gpu))
    statuses = Counter(case["status"] for case in gpu.values())
    failed = [name for name, case in gpu.items() if case["status"] not in NOT_FAILURES]
    # Only a run on the CPU engine matches failures to known bugs.
    unexplained = [f"{name}: {gpu[name]['status']}, and no known bug" for name in failed
                   if "known_deviation" not in cpu.get(name, {})]
    print(suite, kind, len(gpu), *(statuses[status] for status in NOT_FAILURES),
          len(failed) - len(unexplained), len(unexplained), len(different), maps["usm"],
          maps["buffer"], sep="\t")
    faults = different + unexplained + list(memory_faults(kind, gpu, maps))
    for fault in faults:
        print(f"{suite}, {kind}: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
