"""Choosing where the networks run."""

import logging
from importlib import metadata

from tagbox.errors import InputError, TagboxError
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.specs import Backend

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda", "mps")


def check_device(device: str) -> None:
    """Refuse a name that is no device."""
    if device not in DEVICES:
        raise InputError(f"There is no device {device!r}. Choose from {', '.join(DEVICES)}.")


def choose_device(device: str) -> str:
    """The device that a name stands for. "auto" is a GPU if torch finds one, else "cpu"."""
    check_device(device)
    if device == "auto":
        device = next(iter(_gpus()), "cpu")
    if device == "cpu":
        return device
    if not (_version("torch") and _version("transformers")):
        raise TagboxError(f"The device {device} needs torch and transformers. Install tagbox with its `gpu` extra.")
    if device not in _gpus():
        raise TagboxError(
            f"torch {_version('torch')} finds no {device} device. Check the driver and that this build of torch "
            "supports it, or use the device cpu."
        )
    log.info("The networks run on %s.", device)
    return device


def backend_on(device: str, *, int8: bool = True) -> Backend:
    """The backend for what `choose_device` returned. `int8` concerns the CPU alone."""
    if device == "cpu":
        return OnnxBackend(int8)
    from tagbox.networks.torch_backend import TorchBackend

    return TorchBackend(device)


def _gpus() -> list[str]:
    """Importing torch takes seconds, so a build that can have no GPU is not asked."""
    if not (_version("torch") and _version("transformers")) or _version("torch").endswith("+cpu"):
        return []
    import torch

    return [name for name, kind in (("cuda", torch.cuda), ("mps", torch.backends.mps)) if kind.is_available()]


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""
