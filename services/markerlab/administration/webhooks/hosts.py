"""The addresses that the operator lets the server call."""

from collections.abc import Collection

import httpx

from markerlab.contracts.problems import Refusal, listed

_PORTS = {"http": 80, "https": 443}


def allowed_url(text: str, allowed: Collection[str]) -> httpx.URL:
    """Parsed by the library that will call it, so that the two cannot disagree about the host."""
    try:
        url = httpx.URL(text)
        usable = url.scheme in _PORTS and url.host and not url.userinfo
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or not 0 <= (url.port or 0) < 2**16:
        detail = "'url' must be http://HOST/... or https://HOST/..., with no user or password."
        raise Refusal("invalid_url", detail)
    host = url.raw_host.decode().lower()
    host = f"[{host}]" if ":" in host else host
    with_port = f"{host}:{_PORTS[url.scheme] if url.port is None else url.port}"
    if host not in allowed and with_port not in allowed:
        raise Refusal(
            "host_not_allowed",
            f"Webhooks may not be sent to {listed([with_port])}. "
            "The server's operator can add it to MARKERLAB_WEBHOOK_HOSTS.",
        )
    return url
