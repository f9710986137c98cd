"""Many requests to one URL: a few at a time, each within a time limit, and tried again when the server asks."""

import asyncio
import random
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.systems.source import Job
from workbench.systems.worker.shape import Unanswered

LONGEST_WAIT = 120
FIRST_WAIT = 0.5
RAMP = 0.003
"""Seconds between the workers' starts. In step, each would wait on every round for all the others' replies."""
GIVE_UP_CASES = 10
"""Once the server has let this many cases down in a row, the rest are not asked."""
_REFUSALS = {
    401: "The server refused the key (HTTP 401). Check the variable that `key_env` names.",
    404: "The server knows no such address or model (HTTP 404). Check `model`, and `url`, which often ends in /v1.",
}

Take = Callable[[int, bytes | Unanswered, float], None]
"""Takes a request's index, its reply or why there is none, and the seconds that the answering try took."""


class _Outage(Unanswered):
    """The server's trouble rather than this case's."""

    wait: float | None = None
    again = True


class Endpoint:
    def __init__(self, url: httpx.URL, key: str, *, local: bool, workers: int, timeout: float, retries: int) -> None:
        self.url, self.local, self.workers, self.timeout, self.retries = url, local, workers, timeout, retries
        self.headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {})
        self.tls = httpx.create_ssl_context() if url.scheme == "https" else _no_certificates()
        self._quiet_until = 0.0
        self._failed = 0

    def post_all(self, bodies: Iterator[tuple[int, bytes]], take: Take, job: Job) -> None:
        stop, self._failed = threading.Event(), 0
        # On a thread of its own, since the caller's may be running a loop already, as a notebook's does.
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(asyncio.run, self._run(bodies, take, (stop, job.cancelled))).result()
            finally:
                stop.set()
        job.check()

    async def _run(self, bodies: Iterator[tuple[int, bytes]], take: Take, stops: tuple[threading.Event, ...]) -> None:
        working = {asyncio.create_task(self._work(number, bodies, take)) for number in range(self.workers)}
        while working and not any(stop.is_set() for stop in stops):
            ended, working = await asyncio.wait(working, timeout=0.03, return_when=asyncio.FIRST_EXCEPTION)
            for error in filter(None, [task.exception() for task in ended]):
                raise error

    async def _work(self, number: int, bodies: Iterator[tuple[int, bytes]], take: Take) -> None:
        await asyncio.sleep(number * RAMP)
        # A client each: one shared pool spends time on every connection for every request.
        async with httpx.AsyncClient(
            headers=self.headers, verify=self.tls, timeout=None, trust_env=not self.local
        ) as client:
            for index, body in bodies:
                try:
                    if self._failed >= GIVE_UP_CASES:
                        raise Unanswered("was not asked: the server kept failing")
                    reply, seconds = await self._persist(client, body)
                except Unanswered as failure:
                    self._failed += isinstance(failure, _Outage)
                    take(index, failure, 0)
                else:
                    self._failed = 0
                    take(index, reply, seconds)

    async def _persist(self, client: httpx.AsyncClient, body: bytes) -> tuple[bytes, float]:
        tries = 0
        while True:
            while (pause := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            started = time.perf_counter()
            try:
                return await self._post(client, body), time.perf_counter() - started
            except _Outage as outage:
                if outage.wait is not None and outage.wait > LONGEST_WAIT:
                    self._failed = GIVE_UP_CASES
                    raise _Outage(f"was told by the server to wait {outage.wait:,.0f} s") from None
                if outage.wait is not None:
                    # The limit is on all of us, and not on the one that met it.
                    self._quiet_until = max(self._quiet_until, time.monotonic() + outage.wait)
                if tries == self.retries or not outage.again or self._failed >= GIVE_UP_CASES:
                    raise
                if outage.wait is None:
                    await asyncio.sleep(min(FIRST_WAIT * 2**tries, 20) * random.uniform(0.75, 1.25))
                tries += 1

    async def _post(self, client: httpx.AsyncClient, body: bytes) -> bytes:
        reply = bytearray()
        try:
            # One limit for the whole exchange, which a server that drips bytes cannot stretch.
            async with asyncio.timeout(self.timeout), client.stream("POST", self.url, content=body) as response:
                async for block in response.aiter_bytes():
                    reply += block
                    if len(reply) > limits.ANSWER_BYTES:
                        raise Unanswered(f"the answer is larger than the limit of {limits.size(limits.ANSWER_BYTES)}")
        except TimeoutError:
            late = _Outage(f"timed out after {self.timeout:g} s")
            late.again = False  # The server may well bill for it.
            raise late from None
        except httpx.HTTPError as error:
            raise _Outage(f"got no reply from the server ({type(error).__name__})", str(error)) from None
        status = response.status_code
        if status == 200:
            return bytes(reply)
        if status in _REFUSALS:
            raise InputError(_REFUSALS[status])
        words = f"got HTTP {status} from the server", reply[:2000].decode(errors="replace")
        if status not in (408, 409, 429) and status < 500:
            raise Unanswered(*words)
        outage = _Outage(*words)
        outage.wait = retry_after(response.headers.get("retry-after", ""))
        raise outage


def retry_after(header: str) -> float | None:
    """The header's wait in seconds. It holds those, or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _no_certificates() -> ssl.SSLContext:
    """Plain HTTP needs none, and loading them takes a noticeable time."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
