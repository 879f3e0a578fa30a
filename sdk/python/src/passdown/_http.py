"""One try of an HTTP call, whose every failure is a PassdownError."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Self, TypeVar

import httpx
from pydantic import ValidationError

from ._errors import PassdownError
from .models import LARGE_BODY_BYTES, Model

M = TypeVar("M", bound=Model)

WAIT_SECONDS = 8
"""How long the server is asked to hold a call. It is short, so that silence soon means a dead connection."""
SILENCE_SECONDS = 12
PATIENT_SILENCE_SECONDS = 60
ASK_AGAIN_SECONDS = 1.5
"""After a silence, how often a new connection asks whether the server is back."""
LARGE_CALLS_AT_ONCE = 2
"""A gateway takes no more from one caller. Others would wait there, run out of time and be sent again."""


@dataclass(frozen=True)
class Settings:
    url: str
    token: str = field(repr=False)
    retry_seconds: float

    @classmethod
    def of(cls, url: str | None, token: str | None, retry_seconds: float) -> Self:
        url = url or os.environ.get("PASSDOWN_URL") or "http://127.0.0.1:8080"
        token = (os.environ.get("PASSDOWN_TOKEN", "") if token is None else token).strip()
        try:
            valid = httpx.URL(url).scheme in ("http", "https") and httpx.URL(url).host != ""
        except httpx.InvalidURL:
            valid = False
        if not valid:
            message = "PASSDOWN_URL must be an http or https URL, such as http://127.0.0.1:8080"
            raise PassdownError("invalid_setting", message)
        if not re.fullmatch("[!-~]+", token):
            raise PassdownError("invalid_setting", "PASSDOWN_TOKEN must hold a token. Make one with `passdown token`")
        return cls(url, token, retry_seconds)


def _retry_after(response: httpx.Response) -> float | None:
    """`Retry-After` is a number of seconds or a date."""
    text = response.headers.get("retry-after", "")
    if text.isdecimal():
        return float(text)
    with suppress(ValueError):
        sent = response.headers.get("date")
        now = parsedate_to_datetime(sent).timestamp() if sent else time.time()
        return max(0.0, parsedate_to_datetime(text).timestamp() - now)
    return None


def _error_of(response: httpx.Response) -> PassdownError:
    extras = {"retry_after_seconds": _retry_after(response)}
    with suppress(ValueError):
        problem = response.json()
        if isinstance(problem, dict) and isinstance(problem.get("code"), str):
            return PassdownError.from_body(extras | problem)
    # It is from a proxy, and only its status says anything.
    status = response.status_code
    code = "unavailable" if status == 429 or status > 501 else "unexpected_result"
    return PassdownError(code, f"The server answered {status}, and not as Passdown does", extras)


def _is_tls_fault(error: BaseException | None) -> bool:
    """Trying again mends no certificate or protocol. A connection that was cut is another matter."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return type(error) in (ssl.SSLError, ssl.SSLCertVerificationError)


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._client = httpx.AsyncClient(
            base_url=settings.url,
            headers={"authorization": f"Bearer {settings.token}", "content-type": "application/json"},
            # Each handoff that is waited for holds a connection.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
        )
        self._large_calls = asyncio.Semaphore(LARGE_CALLS_AT_ONCE)
        self._in_doubt = False
        self._asking: asyncio.Task[httpx.RequestError | None] | None = None

    async def send(
        self, path: str, body: bytes | None, headers: Mapping[str, str], *, stream: bool = False
    ) -> httpx.Response:
        """A POST if there is a body, and otherwise a GET. With `stream`, the caller reads and closes the response."""
        large = len(body or b"") > LARGE_BODY_BYTES
        timeout = PATIENT_SILENCE_SECONDS if large or stream else SILENCE_SECONDS
        method = "GET" if body is None else "POST"
        request = self._client.build_request(method, path, content=body, headers=headers, timeout=timeout)
        try:
            if self._in_doubt:
                await self._until_heard()
            async with self._large_calls if large else nullcontext():
                response = await self._client.send(request, stream=stream)
            if response.is_success:
                return response
            await response.aread()
        except httpx.RequestError as error:
            self._in_doubt |= isinstance(error, httpx.TimeoutException)
            host = self._client.base_url.netloc.decode()
            message = f"Cannot reach Passdown at {host}: {str(error) or type(error).__name__}"
            raise PassdownError("unavailable", message, {"retryable": not _is_tls_fault(error)}) from error
        raise _error_of(response)

    async def _until_heard(self) -> None:
        """A call that is sent while the network is still cut would wait out a whole silence more."""
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        if failure := await asyncio.shield(self._asking):
            raise failure

    async def _ask(self) -> httpx.RequestError | None:
        """Any answer will do. Each question stays open beside the later ones, so a slow server is heard too."""
        asked: list[asyncio.Task[httpx.Response]] = []
        try:
            while self._in_doubt:
                asked.append(asyncio.create_task(self._client.get("/healthz", timeout=SILENCE_SECONDS)))
                ended, _ = await asyncio.wait(asked, timeout=ASK_AGAIN_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                for question in ended:
                    question.result()
                    self._in_doubt = False
        except httpx.RequestError as error:
            return error
        finally:
            for question in asked:
                question.cancel()
            await asyncio.gather(*asked, return_exceptions=True)
        return None

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
            await asyncio.wait([self._asking])
        await self._client.aclose()


def parse(model: type[M], response: httpx.Response) -> M:
    """Strictly, so that nothing but `true` can read as leave to go on."""
    try:
        return model.model_validate_json(response.content, strict=True)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "its body"
        message = f"The server answered {response.status_code}, and not as Passdown does: {place} is wrong"
        raise PassdownError("unexpected_result", message) from None
