"""Choose where, and in what precision, to compute."""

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


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16 arithmetic. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
