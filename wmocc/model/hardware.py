"""Choose where, and in what precision, to compute."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from wmocc.errors import WmoccError

log = logging.getLogger("wmocc")


@cache
def gpu_problem() -> str | None:
    """Why torch cannot compute on a GPU here, with the fix; None if it can."""
    if torch.version.cuda is None and torch.version.hip is None:
        return "This build of torch is for CPUs. Install its CUDA build."
    if not torch.cuda.is_available():
        return (
            f"torch finds no GPU that CUDA {torch.version.cuda} can use. If there is one, update "
            "NVIDIA's driver, or install a build of torch for the driver's CUDA version."
        )
    try:
        torch.ones(1, device="cuda").add_(1).item()  # a card that is too old fails only here
    except RuntimeError as error:
        if "out of memory" in str(error):
            return "The GPU is out of memory. End what else runs on it."
        built = ", ".join(torch.cuda.get_arch_list())
        return (
            f"This build of torch, for {built}, does not run on the "
            f"{torch.cuda.get_device_name()}. Install one for an earlier CUDA version."
        )
    return None


def pick_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if problem := gpu_problem():
        if name == "cuda":
            raise WmoccError(f"device is 'cuda'. {problem}")
        if torch.cuda.is_available():
            log.info(f"Using the CPU. {problem}")
    return torch.device("cpu" if problem else "cuda")


@contextmanager
def exact_float32(device: torch.device) -> Iterator[None]:
    """Keep a GPU from rounding convolutions to TF32, so that its verdicts are a CPU's."""
    if device.type != "cuda":
        yield
        return
    convolutions, products = torch.backends.cudnn.conv, torch.backends.cuda.matmul  # type: ignore[attr-defined]
    before = convolutions.fp32_precision, products.fp32_precision
    convolutions.fp32_precision = products.fp32_precision = "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision, products.fp32_precision = before


@contextmanager
def usual_defaults() -> Iterator[None]:
    """Gradients and float32, whatever the calling program has set for itself."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)


@contextmanager
def sparing_a_core() -> Iterator[None]:
    """torch's threads wait for each other at every operation. With one on each core, they slow
    down several times over as soon as any other program runs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads - 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16 arithmetic. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
