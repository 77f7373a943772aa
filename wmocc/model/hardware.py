"""Choose where, and in what precision, to compute."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from wmocc.errors import WmoccError


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise WmoccError("device is 'cuda', but torch finds no GPU. Use 'auto' or 'cpu'.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def keep_freed_memory() -> None:
    """Stop glibc from returning each batch's buffers to the kernel, only to fault them in again.

    It raises its thresholds to the largest block freed so far, up to 32 MiB (mallopt(3)).
    """
    torch.empty(31 << 20, dtype=torch.uint8)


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
