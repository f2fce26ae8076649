"""Holds dnnprobe's accuracy figures to NumPy's on the same tensors.

    check_accuracy.py DNNPROBE [OPTION]...

Each precision is modelled from docs/precision.md alone. It prints a line for each case, and exits 1
if a figure differs. A case that this machine has no kernel for is passed over.
"""

import json
import os
import subprocess
import sys
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Product = Callable[[Array, Array], Array]


def rounded(x: Array, dtype: str) -> Array:
    if dtype == "bf16":
        mantissa, exponent = np.frexp(x)
        return np.asarray(np.ldexp(np.rint(mantissa * 256) / 256, exponent))
    return x.astype(np.float16 if dtype == "f16" else np.float32).astype(np.float64)


def symmetric(x: Array, axes: Any, highest: int, step: int = 1) -> Array:
    scale = rounded(np.abs(x).max(axis=axes, keepdims=True) / highest, "f32")
    return np.asarray(np.clip(np.rint(x / (scale * step)) * step, -highest, highest) * scale)


def grid(x: Array, axes: Any, highest: int, dtype: str) -> Callable[[Array], Array]:
    """Rounds to the unsigned integers that span x and zero."""
    least = np.minimum(x.min(axis=axes, keepdims=True), 0)
    most = np.maximum(x.max(axis=axes, keepdims=True), 0)
    scale = rounded((most - least) / highest, dtype)
    zero = np.clip(np.rint(-least / scale), 0, highest)
    return lambda y: np.asarray((np.clip(np.rint(y / scale) + zero, 0, highest) - zero) * scale)


def four_bits(wei: Array) -> Array:
    terms = wei.shape[0]
    group = next((size for size in (128, 64, 32) if terms % size == 0), terms)
    groups = wei.reshape(-1, group, wei.shape[1])
    return grid(groups, 1, 15, "bf16")(groups).reshape(wei.shape)


def convolve(src: Array, wei: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(src, (1, *wei.shape[1:]))
    return np.asarray(np.einsum("nxhwycij,ocij->nohw", windows, wei))


def model(precision: str, is_narrowed: bool, product: Product, src: Array, wei: Array) -> Array:
    if precision == "w8a8":
        axes = 0 if wei.ndim == 2 else (1, 2, 3)
        return rounded(product(grid(src, None, 255, "f32")(src),
                               symmetric(wei, axes, 64 if is_narrowed else 127)), "f32")
    if precision in ("w8a16", "w4a16"):
        wei = symmetric(wei, 0, 127) if precision == "w8a16" else four_bits(wei)
        return rounded(product(rounded(src, "bf16"), wei), "bf16")
    return rounded(product(rounded(src, precision), rounded(wei, precision)), precision)


def run(arguments: str, tensors: dict[str, Array], stored: Any = np.float32) -> list[Any]:
    folder = f"data{len(os.listdir())}"
    os.mkdir(folder)
    for name, values in tensors.items():
        np.save(f"{folder}/{name}.npy", values.astype(stored))
    command = [*sys.argv[1:], f"--data={folder}", "--json=-", *arguments.split()]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True)
    return [case for case in json.loads(result.stdout)["cases"] if case["status"] != "SKIPPED"]


def agrees(case: Any, exact: Array, got: Array) -> bool:
    """The slack is for what the model leaves open: the order of a sum in f32, and whether
    dequantised weights are rounded to bf16."""
    precision = case["params"].get("precision", "none")
    decibels, share = {"w8a16": (0.5, 0.2), "w4a16": (0.05, 0.05)}.get(
        precision, (0.02, 0.01))
    figures = case["accuracy"]
    sqnr = 10 * np.log10((exact**2).sum() / ((got - exact)**2).sum())
    largest = np.abs(got - exact).max()
    cosine = (exact * got).sum() / np.linalg.norm(exact) / np.linalg.norm(got)
    is_same = (abs(figures["sqnr_db"] - sqnr) <= decibels
               and abs(figures["max_error"] - largest) <= share * largest
               and abs(figures["cosine"] - cosine) <= 1e-9 + decibels / 3 * (1 - cosine)
               and figures["outputs"] == exact.size and figures["data"] == "given")
    print(f"{'same' if is_same else 'DIFFERENT'} {precision} {case['op']}: "
          f"{figures['sqnr_db']:.3f} and {sqnr:.3f} dB, {figures['max_error']:.5g} and "
          f"{largest:.5g}, {figures['cosine']:.8f} and {cosine:.8f}")
    return bool(is_same)


def is_narrowed(case: Any) -> bool:
    return "fewer than 8 bits" in case["accuracy"]["note"]


def check_products(arguments: str, product: Product, tensors: dict[str, Array],
                   stored: Any = np.float32) -> list[bool]:
    src, wei = tensors["src"], tensors["wei"]
    return [agrees(case, product(src, wei),
                   model(case["params"]["precision"], is_narrowed(case), product, src, wei))
            for case in run(arguments, tensors, stored)]


def main() -> int:
    random = np.random.default_rng(1)

    def draw(*shape: int) -> Array:
        """Heavy tails and a mean, so that scales and zero points matter."""
        return rounded(random.standard_t(5, shape) * 0.3 + 0.1, "f32")

    every = "--precision=bf16,f16,w8a8,w8a16,w4a16"
    # The order of a sum makes all of f32's error, so its sums have one term.
    results = check_products("--precision=f32 --matmul 40x1:1x48", np.matmul,
                             {"src": draw(40, 1), "wei": draw(1, 48)})
    for terms in (576, 256, 96, 50):
        results += check_products(f"{every} --matmul 9x{terms}:{terms}x48", np.matmul,
                                  {"src": draw(9, terms), "wei": draw(terms, 48)})

    bias = draw(48)
    results += check_products(
        f"{every} --matmul --bia-dt=f32 --attr-post-ops=relu --wtag=ba 9x128:128x48",
        lambda src, wei: np.maximum(src @ wei + bias, 0),
        {"src": draw(9, 128), "wei": np.asfortranarray(draw(128, 48)), "bia": bias}, np.float64)

    results += check_products("--precision=bf16,w8a8 --conv --dir=FWD_I mb2ic16ih7oc24oh5kh3ph0",
                              convolve, {"src": draw(2, 16, 7, 7), "wei": draw(24, 16, 3, 3)})

    src, wei = draw(9, 64), draw(64, 48)
    for case in run("--precision=w8a8 --matmul --dt=u8:s8:u8 9x64:64x48", {"src": src, "wei": wei}):
        got = model("w8a8", is_narrowed(case), np.matmul, src, wei)
        results.append(agrees(case, src @ wei, grid(src @ wei, None, 255, "f32")(got)))

    # Without a precision, only the kernel's own error counts. These sums are exact in f32.
    src, wei = np.rint(src * 16) / 16, np.rint(wei * 16) / 16
    for case in run("--matmul --dt=f32:f32:bf16 9x64:64x48", {"src": src, "wei": wei}):
        results.append(agrees(case, src @ wei, rounded(src @ wei, "bf16")))

    src, src1 = draw(40, 50), draw(40, 50) / 4096
    for case in run("--precision=f32,bf16,f16 --binary --alg=add 40x50:40x50",
                    {"src": src, "src1": src1}):
        precision = case["params"]["precision"]
        got = rounded(rounded(src, precision) + rounded(src1, precision), precision)
        results.append(agrees(case, src + src1, got))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
