"""The fastest arithmetic for training that the hardware has: bfloat16, 8-bit products or float32."""

import torch


def mixed_precision(device: torch.device, is_allowed: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=is_allowed and _has_bfloat16(device))


def int8_is_fastest(device: torch.device) -> bool:
    """True for a CPU with VNNI and no bfloat16, such as Intel's Cascade Lake and Ice Lake."""
    return device.type == "cpu" and torch.cpu._is_vnni_supported() and not _has_bfloat16(device)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
