"""Checks graph files at reduced sizes, for scripts/graph-coverage.

A file that is too costly gets a batch of 2 or 1, and then has its long axes halved until they are
below a limit. One that is skipped for f16 runs again in bf16.
"""

import collections
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

Ops = list[dict[str, Any]]

MOST_COST = 2e6  # elements that the ops write, with 100 products counted as one
SHAPE_ATTRIBUTES = ("shape", "src_shape", "dst_shape", "sizes")


def inputs_of(ops: Ops) -> dict[int, list[int]]:
    made = {tensor["id"] for op in ops for tensor in op["outputs"]}
    return {t["id"]: t["shape"] for op in ops for t in op["inputs"] if t["id"] not in made}


def halved(shape: list[int], limit: float) -> list[int]:
    sizes = []
    for size in shape:
        while size >= limit and size % 2 == 0:
            size //= 2
        sizes.append(size)
    return sizes


def cost_of(ops: Ops, limit: float) -> float:
    cost = 0.0
    for op in ops:
        shapes = [halved([size if size > 0 else 1 for size in tensor["shape"]], limit)
                  for tensor in op["inputs"] + op["outputs"]]
        cost += max(math.prod(shape) for shape in shapes)
        if op["kind"] == "MatMul" or op["kind"].startswith("Conv"):
            cost += math.sqrt(math.prod(math.prod(shape) for shape in shapes[:2] + shapes[-1:])) / 100
    return cost


def spelled(shape: list[int]) -> str:
    return "x".join(map(str, shape))


def halving_options(ops: Ops, limit: float) -> list[str]:
    shapes = [f"{tensor}:{spelled(halved(shape, limit))}"
              for tensor, shape in inputs_of(ops).items() if halved(shape, limit) != shape]
    attributes = [f"{op['id']}:{name}:{spelled(halved(stated['value'], limit))}"
                  for op in ops for name, stated in op.get("attrs", {}).items()
                  if name in SHAPE_ATTRIBUTES and halved(stated["value"], limit) != stated["value"]]
    return [f"--{name}={'+'.join(entries)}"
            for name, entries in (("in-shapes", shapes), ("op-attrs", attributes)) if entries]


def reductions(ops: Ops) -> Iterator[tuple[float, list[str]]]:
    """Each way to run a file with its cost, from the least changed on."""
    batch = (ops[0]["inputs"][0]["shape"] or [1])[0]
    for limit in (math.inf, 1024, 256, 100, 50):
        options = halving_options(ops, limit)
        own = halved([batch], limit)[0]
        yield cost_of(ops, limit), options
        for minibatch in (2, 1):
            if minibatch < own:
                yield cost_of(ops, limit) * minibatch / own, options + [f"--mb={minibatch}"]


def choose_options(tool: list[str], path: str, ops: Ops) -> list[str]:
    for _, options in sorted(reductions(ops), key=lambda way: max(way[0], MOST_COST)):
        listing = subprocess.run([*tool, "--mode=L", *options, f"--case={path}"],
                                 capture_output=True, check=False)
        if listing.returncode == 0:
            return options
    return []


def check(tool: list[str], path: str, options: list[str]) -> tuple[str, str]:
    """The verdict, and what explains it."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        run = subprocess.run([*tool, f"--json={results}", *options, f"--case={path}"],
                             capture_output=True, text=True, check=False)
        if run.returncode == 2:
            return "error", run.stderr.strip()
        case = json.loads(results.read_text())["cases"][0]
    if "known_deviation" in case:
        return "known-bug", case["known_deviation"]
    if case["status"] == "SKIPPED":
        return f"skipped:{case.get('limit', 'other')}", case["reason"]
    return case["status"].lower(), case.get("reason", "")


def main() -> int:
    program, folder, pattern, *extra = sys.argv[1:]
    tool = [program, *extra, "--graph"]
    os.chdir(folder)
    verdicts: collections.Counter[str] = collections.Counter()
    print("file\toptions\tverdict\tcause")
    for path in sorted(str(path) for path in Path().rglob("*.json")):
        if not re.search(pattern, path):
            continue
        ops = json.loads(Path(path).read_text())["graph"]
        options = choose_options(tool, path, ops)
        verdict, cause = check(tool, path, options)
        halves = {tensor["id"] for op in ops for tensor in op["inputs"] + op["outputs"]
                  if tensor["dtype"] == "f16"}
        if verdict.startswith("skipped") and "no f16" in cause:
            options.append("--dt=" + "+".join(f"{tensor}:bf16" for tensor in sorted(halves)))
            verdict, cause = check(tool, path, options)
        verdicts[verdict] += 1
        print(path, " ".join(options), verdict, " ".join(cause.split()), sep="\t", flush=True)
    print("#", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return any(not verdict.startswith(("passed", "skipped", "mistrusted", "known-bug"))
               for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(int(main()))
