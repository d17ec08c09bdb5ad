"""Joining a Ray cluster, or starting a private one, for the length of a run."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import ray
from ray.exceptions import AuthenticationError

from tagbox.compute.threads import core_count
from tagbox.errors import InputError, TagboxError

OBJECT_STORE_BYTES = 500_000_000
PATIENCE_SECONDS = 10
_OWN_TOKEN = secrets.token_hex(32)
"""One for the process, since Ray keeps the first token that it reads."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`address` is "local" or a head's `HOST:PORT`. A connection that the caller already has is used, and kept."""
    if ray.is_initialized():
        yield
        return
    try:
        _connect(address)
        yield
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    try:
        _start() if address == "local" else _join(address)
    except InputError:
        raise
    except Exception as error:  # Ray raises plain exceptions too.
        if address == "local":
            raise TagboxError(f"Could not start Ray: {error}\nTry again when the machine is less busy.") from error
        hint = (
            "Copy the head's ~/.ray/auth_token to this machine, and set RAY_AUTH_MODE as it is there."
            if isinstance(error, AuthenticationError)
            else "Run this on a machine of the cluster, with the cluster's versions of Python and Ray."
        )
        raise TagboxError(f"Could not join the Ray cluster at {address}: {error}\n{hint}") from error


def _start() -> None:
    """Listen on loopback only, and contact nobody.

    Public settings do not ensure either, so two private names are patched, and `pyproject.toml` caps Ray's version.
    Ray reads its variable for loopback only on import, which the caller may have done. Its API server, which tasks do
    not need, asks the cloud providers' metadata services where it runs even when usage reports are off.
    """
    with (
        patch.dict(os.environ, _token(), RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(
            "local",
            num_cpus=core_count(),
            object_store_memory=OBJECT_STORE_BYTES,
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _token() -> dict[str, str]:
    """The variable that gives Ray a token if the user has none. Ray would write one into the home folder."""
    given = os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} or (Path.home() / ".ray/auth_token").exists()
    return {} if given else {"RAY_AUTH_TOKEN": _OWN_TOKEN}


def _join(address: str) -> None:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"A Ray address is HOST:PORT, as `ray start --head` prints it, or `local`; not {address!r}.")
    socket.create_connection((host.strip("[]"), int(port)), PATIENCE_SECONDS).close()  # Ray would try for minutes.
    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
