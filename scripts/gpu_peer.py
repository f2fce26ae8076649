"""Usage: gpu_peer.py RESULTS.json DEVICE

Sets dnnprobe's results for cases/gpu/speed.yaml beside PyTorch on the same GPU: the plain cases
against its bf16 calls, and the epilogue against its copy. Exits 1 if a target is missed.
"""
import json
import re
import statistics
import sys
from typing import Callable

import torch

CALLS = 16
WAIT_CYCLES = 10_000_000
MOST_TIME = 1.05
LEAST_BANDWIDTH = 0.70


def queue(call: Callable[[], object]) -> None:
    for _ in range(CALLS):
        call()


def median_ms(call: Callable[[], object], as_graph: bool = False) -> float:
    """Times the calls as dnnprobe does, queued behind a waiting kernel, or else as one CUDA graph,
    which shortens the gaps between them."""
    call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    if as_graph:
        with torch.cuda.graph(graph):
            queue(call)
    samples = []
    for _ in range(50):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(WAIT_CYCLES)
        start.record()
        if as_graph:
            graph.replay()
        else:
            queue(call)
        end.record()
        end.synchronize()
        samples.append(float(start.elapsed_time(end)) / CALLS)
    return statistics.median(samples)


def random_tensor(*sizes: int) -> torch.Tensor:
    return torch.randn(sizes, dtype=torch.bfloat16, device="cuda")


def attention_call(descriptor: str, is_causal: bool) -> Callable[[], object]:
    """Holds PyTorch to cuDNN, since it has kernels of its own too. Its keys are not transposed."""
    query, key, value = (list(map(int, sizes.split("x"))) for sizes in descriptor.split(":"))
    q, k, v = (random_tensor(*sizes) for sizes in (query, [*key[:2], key[3], key[2]], value))

    def call() -> object:
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
            return torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=is_causal, enable_gqa=query[1] != key[1])

    return call


def peer_call(op: str, line: str) -> Callable[[], object]:
    descriptor = line.split()[-1]
    if op == "sdpa":
        return attention_call(descriptor, "--mask=causal_top_left" in line.split())
    if op == "matmul":
        a, b = (random_tensor(*map(int, sizes.split("x"))) for sizes in descriptor.split(":"))
        return lambda: a @ b
    size = {"g": 1, "mb": 2, "sh": 1, "ph": 0}
    size.update((key, int(value)) for key, value in re.findall(r"([a-z]+)(\d+)", descriptor))
    x, w = (
        random_tensor(first, channels, side, side).contiguous(memory_format=torch.channels_last)
        for first, channels, side in (
            (size["mb"], size["ic"], size["ih"]),
            (size["oc"], size["ic"] // size["g"], size["kh"]),
        )
    )
    return lambda: torch.nn.functional.conv2d(
        x, w, stride=size["sh"], padding=size["ph"], groups=size["g"])


def copy_gbps() -> float:
    source = random_tensor(1 << 27)
    target = torch.empty_like(source)
    return 4 * float(source.numel()) / median_ms(lambda: target.copy_(source)) * 1e-6


def main(path: str, device: str) -> int:
    with open(path, encoding="utf-8") as file:
        report = json.load(file)
    cases = report["cases"]
    torch.cuda.set_device(int(device))
    if report.get("partial") or {"plain" in case["labels"] for case in cases} != {False, True}:
        sys.exit(f"{path} lacks some of the suite's cases")
    if torch.cuda.get_device_name() != report["machine"].get("gpu"):
        sys.exit(f"{path} is from another GPU than PyTorch's {torch.cuda.get_device_name()}")
    copy = copy_gbps()
    print(f"PyTorch {torch.__version__} copies at {copy:.0f} GB/s")
    missed = 0
    for case in cases:
        if "time" not in case:
            is_met, figure = False, case["status"]
        elif "plain" in case["labels"]:
            call = peer_call(case["op"], case["repro"])
            ours, peer = case["time"]["median_ms"], median_ms(call)
            is_met = ours <= MOST_TIME * peer
            figure = (f"{ours / peer:.2f} of PyTorch's {peer:.4f} ms, "
                      f"{ours / median_ms(call, as_graph=True):.2f} of its CUDA graph")
        else:
            share = case["gpu"]["after_gbps"] / copy
            is_met, figure = share >= LEAST_BANDWIDTH, f"epilogue at {share:.0%} of a copy"
        missed += not is_met
        print("met   " if is_met else "MISSED", figure, case["id"], sep="\t")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
