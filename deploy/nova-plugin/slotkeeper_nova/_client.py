"""HTTP calls to the hook."""

from __future__ import annotations

import base64
import json
import ssl
import time
from collections.abc import Container
from typing import Any

import urllib3

_MAX_ANSWER_BYTES = 16 << 20
# As many as the requests that one nova-scheduler worker runs at once by default.
_KEPT_CONNECTIONS = 64


class HookError(Exception):
    """No valid answer. The text is safe to log: it quotes no body and no secret."""


class Client:
    """Calls the hook over kept-alive connections; calls may overlap.

    A bare urllib3 pool reads no proxy variables and no .netrc. It connects on
    first use, so the workers that nova-scheduler forks share no socket.
    """

    def __init__(self, settings: Any) -> None:
        url = urllib3.util.parse_url(settings.url)
        self._path: str = url.request_uri
        self._timeout: float = settings.timeout
        self._headers = {"Content-Type": "application/json", "User-Agent": "slotkeeper-nova"}
        if settings.secret:
            login = base64.b64encode(f"nova:{settings.secret}".encode()).decode()
            self._headers["Authorization"] = "Basic " + login
        tls = _tls_options(settings) if url.scheme == "https" else {}
        self._pool = urllib3.connection_from_url(settings.url, maxsize=_KEPT_CONNECTIONS, **tls)

    def ask(self, body: bytes, offered: Container[str]) -> list[str]:
        """Return the offered names that the hook keeps, best first, or raise HookError."""
        deadline = time.monotonic() + self._timeout
        try:
            try:
                answer = self._post(body, self._timeout)
            except urllib3.exceptions.ProtocolError:
                # The server may close an idle connection just as we use it. A repeat takes no second hold.
                answer = self._post(body, max(deadline - time.monotonic(), 0.001))
        except (urllib3.exceptions.NewConnectionError, urllib3.exceptions.SSLError) as error:
            raise HookError(f"cannot connect: {error}") from None
        except urllib3.exceptions.TimeoutError:
            raise HookError(f"no answer within {self._timeout:g} s") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            # Only the type: the text can quote what the peer sent.
            raise HookError(f"the connection broke ({type(error).__name__})") from None
        return _parse(answer, offered)

    def _post(self, body: bytes, timeout: float) -> bytes:
        response = self._pool.urlopen(
            "POST",
            self._path,
            body=body,
            headers=self._headers,
            timeout=urllib3.Timeout(total=timeout),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        try:
            answer: bytes = response.read(_MAX_ANSWER_BYTES + 1)
            if len(answer) > _MAX_ANSWER_BYTES:
                response.close()
                raise HookError("the answer is larger than 16 MiB")
        finally:
            response.release_conn()
        if response.status == 401:
            raise HookError("HTTP status 401: [slotkeeper] secret must equal SLOTKEEPER_HOOK_SECRET")
        if response.status != 200:
            raise HookError(f"HTTP status {response.status}")
        return answer


def _tls_options(settings: Any) -> dict[str, str | None]:
    # The files are loaded here only to fail at the start. urllib3 reads them for each new
    # connection, so a renewed certificate needs no restart.
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
    except OSError as error:
        raise ValueError(f"[slotkeeper] ca_file: {error}") from None
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file or None)
        except OSError as error:
            raise ValueError(f"[slotkeeper] cert_file or key_file: {error}") from None
    return {
        "cert_reqs": "CERT_REQUIRED",
        "ca_certs": settings.ca_file or None,
        "cert_file": settings.cert_file or None,
        "key_file": settings.key_file or None,
    }


def _parse(answer: bytes, offered: Container[str]) -> list[str]:
    try:
        document = json.loads(answer)
    except (ValueError, RecursionError):
        raise HookError("the answer is not JSON") from None
    names = document.get("hosts") if isinstance(document, dict) else None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise HookError('the answer is not {"hosts": [names]}')
    if not all(name in offered for name in names):
        raise HookError("the answer names a host that was not offered")
    if len(set(names)) < len(names):
        raise HookError("the answer names a host twice")
    return names
