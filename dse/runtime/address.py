"""Where a sweep runs."""

import os
import socket
from importlib.util import find_spec
from urllib.parse import urlsplit

from userfiles.errors import InputError

PATIENCE_SECONDS = 5


def ray_address(given: str | None) -> str | None:
    """The cluster to join, or None for a private one. Ray itself would try a wrong address for minutes."""
    address = (given or os.environ.get("RAY_ADDRESS") or "local").strip()
    if address in ("local", "auto"):
        return None if address == "local" else address
    if address.startswith("ray://") and not find_spec("grpc"):
        raise InputError(f"Ray address '{address}': needs Ray Client; pip install 'neura-dse[cluster]'")
    try:
        socket.create_connection(_endpoint(address), PATIENCE_SECONDS).close()
    except OSError as error:
        raise InputError(
            f"Ray address '{address}': nothing answers there ({error.strerror or error})"
        ) from None
    return address


def is_loopback(address: str) -> bool:
    return address != "auto" and _endpoint(address)[0] in ("localhost", "127.0.0.1", "::1")


def _endpoint(address: str) -> tuple[str, int]:
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.scheme in ("", "ray") and url.hostname and url.port:
            return url.hostname, url.port
    except ValueError:
        pass
    raise InputError(f"Ray address '{address}': expected HOST:PORT, ray://HOST:PORT, auto or local")
