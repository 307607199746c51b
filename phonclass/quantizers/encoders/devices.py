"""Where and how torch runs an encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from phonclass.errors import PhonclassError


def placement(device: str | None) -> tuple[Any, Any]:
    """torch's device, which is the best there is unless given, and the type of number for it."""
    best = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    try:
        target = torch.zeros(1, device=device or best).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0][:200]
        raise PhonclassError(f"torch cannot use the device {device} ({cause}). Try cpu.") from None
    # Half precision costs no accuracy, but is quicker only with instructions for it.
    quick = target.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return target, torch.bfloat16 if quick else torch.float32


@contextmanager
def inference(usual_threads: int) -> Iterator[None]:
    """On one of torch's threads: the jobs share out the cores, and no result depends on them."""
    torch.get_num_threads()  # Else a new thread takes another's setting at its first operation.
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(usual_threads)
