"""Sends requests to one chat server, a few at a time, with a time limit and retries.

A failed request costs its own case only if the server is seen to answer others. Otherwise the run stops with a
`RequestError`, so that an outage or an account problem is never scored as wrong answers.
"""

import asyncio
import random
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.suite.system import Chat
from workbench.systems.completion import Completion, completion_of
from workbench.systems.job import Job
from workbench.systems.request_errors import RequestError, check_reply
from workbench.systems.worker.answer_rows import Unanswered

LONGEST_WAIT = 120
FIRST_WAIT = 0.5
STAGGER = 0.003
"""Seconds between the workers' starts. Workers that ran in step would all wait for each other's replies."""
FAILURES_IN_A_ROW = 4
"""After this many failures, we check that the server still answers."""

Requests = Iterator[tuple[int, bytes]]
OnReply = Callable[[int, Completion | Unanswered, float], None]
"""Receives a request's index, its reply or the reason why there is none, and the seconds that the last try took."""


class Endpoint:
    def __init__(self, chat: Chat, key: str, timeout: float) -> None:
        base = httpx.URL(chat.url)
        prefix = base.path.rstrip("/").removesuffix("/chat/completions")
        self.url = base.copy_with(path=f"{prefix}/chat/completions")
        self.timeout = timeout
        self.retries = chat.retries
        self.headers = {"content-type": "application/json"} | _key_headers(self.url, key)
        self.proxy = None if chat.local else proxy_for(self.url)
        # Plain HTTP needs no certificates, and loading them takes a noticeable time.
        self.tls = httpx.create_ssl_context() if base.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._paused_until = self._answered_at = 0.0
        self._answered: bytes | None = None
        """A request that the server has answered."""
        self._in_a_row = 0
        self._failed: list[tuple[bytes, RequestError]] = []

    def post_all(self, requests: Requests, workers: int, on_reply: OnReply, job: Job) -> None:
        stop = threading.Event()

        async def until_stopped() -> None:
            task = asyncio.create_task(self._post_all(requests, workers, on_reply))
            while not (task.done() or stop.is_set() or job.cancelled.is_set()):
                await asyncio.wait([task], timeout=0.03)
            if task.done():
                task.result()

        # It gets its own thread, since the caller's thread may be running an event loop already, as in a notebook.
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(asyncio.run, until_stopped()).result()
            finally:
                stop.set()
        job.check()

    async def _post_all(self, requests: Requests, workers: int, on_reply: OnReply) -> None:
        failed = await self._post_round(requests, workers, on_reply, self.retries)
        # The server answers now, so what failed during a short outage gets a last try.
        again = {error.index: body for body, error in failed if error.temporary and self.retries}
        failed = [(body, error) for body, error in failed if error.index not in again]
        if again:
            workers = min(workers, len(again))
            failed += await self._post_round(iter(again.items()), workers, on_reply, retries=0)
        for _, error in failed:
            on_reply(error.index, Unanswered(error.words, error.reason, error.temporary), 0)

    async def _post_round(
        self, requests: Requests, workers: int, on_reply: OnReply, retries: int
    ) -> list[tuple[bytes, RequestError]]:
        """Sends all the requests, and returns those that failed although the server works."""
        self._failed = []
        finished = False
        while not finished:
            self._in_a_row = 0
            ended = await asyncio.gather(
                *(self._work(number, requests, on_reply, retries) for number in range(workers))
            )
            finished = any(ended)
            if self._in_a_row:
                await self._check_server()
        return self._failed

    async def _check_server(self) -> None:
        """Repeats a request that was answered before. If that fails too, the inputs were not at fault."""
        if self._answered is not None:
            async with self._client() as client:
                with suppress(RequestError):
                    with suppress(Unanswered):
                        await self._post_retrying(client, self._answered, self.retries)
                    return
        raise self._failed[-1][1]

    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(headers=self.headers, verify=self.tls, timeout=None, proxy=self.proxy, trust_env=False)

    async def _work(self, number: int, requests: Requests, on_reply: OnReply, retries: int) -> bool:
        """Sends one request after another. Returns True when none is left, and False after too many failures."""
        await asyncio.sleep(number * STAGGER)
        # Each worker has its own client, since a shared pool checks all its connections on every request.
        async with self._client() as client:
            while self._in_a_row < FAILURES_IN_A_ROW:
                request = next(requests, None)
                if request is None:
                    return True
                index, body = request
                try:
                    reply, seconds = await self._post_retrying(client, body, retries)
                except Unanswered as failure:
                    on_reply(index, failure, 0)
                except RequestError as error:
                    error.index = index
                    if error.advice or error.rate_limit:
                        raise
                    self._in_a_row += 1
                    self._failed.append((body, error))
                else:
                    self._in_a_row = 0
                    self._answered = body
                    self._answered_at = time.monotonic()
                    on_reply(index, reply, seconds)
        return False

    async def _post_retrying(self, client: httpx.AsyncClient, body: bytes, retries: int) -> tuple[Completion, float]:
        tries = 0
        began = time.monotonic()
        while True:
            while time.monotonic() < self._paused_until:
                await asyncio.sleep(self._paused_until - time.monotonic())
            started = time.perf_counter()
            try:
                return await self._post(client, body), time.perf_counter() - started
            except RequestError as error:
                now = time.monotonic()
                backoff = FIRST_WAIT * 2 ** min(tries, 4)
                wait = error.wait or backoff * random.uniform(0.75, 1.25)
                # A rate limit is retried until `LONGEST_WAIT` has passed, however many tries that takes.
                allowed = self.retries > 0 if error.rate_limit else tries < retries
                if not (error.temporary and allowed):
                    raise
                if wait > LONGEST_WAIT:
                    error.advice = f"It asks for a wait of {wait:,.0f} s."
                    raise
                if error.rate_limit and now - max(began, self._answered_at) > LONGEST_WAIT:
                    error.advice = f"Its rate limit has lasted over {LONGEST_WAIT} s."
                    raise
                tries += 1
                if error.rate_limit or error.wait:
                    # The limit applies to all the workers, so all of them pause.
                    self._paused_until = max(self._paused_until, now + wait)
                else:
                    await asyncio.sleep(wait)

    async def _post(self, client: httpx.AsyncClient, body: bytes) -> Completion:
        reply = bytearray()
        try:
            # The limit covers the whole exchange, so a server that sends bytes slowly cannot stretch it.
            async with asyncio.timeout(self.timeout), client.stream("POST", self.url, content=body) as response:
                async for block in response.aiter_bytes():
                    reply += block
                    if len(reply) > limits.ANSWER_BYTES:
                        raise Unanswered(f"the answer is larger than the limit of {limits.size(limits.ANSWER_BYTES)}")
        except TimeoutError:
            # It is not tried again, since the server may well bill for it.
            raise RequestError(f"timed out after {self.timeout:g} s") from None
        except httpx.HTTPError as error:
            words = f"got no reply from the server ({type(error).__name__})"
            raise RequestError(words, str(error), temporary=True) from None
        check_reply(response.status_code, response.headers, bytes(reply))
        return completion_of(bytes(reply))


def _key_headers(url: httpx.URL, key: str) -> dict[str, str]:
    if not key:
        return {}
    headers = {"authorization": f"Bearer {key}"}
    is_azure = ".azure" in url.host or "api-version" in url.params or url.path.startswith("/openai/deployments/")
    # Azure reads a key from its own header, and an Entra ID token, which is a JWT, from the usual one.
    if is_azure and not key.startswith("eyJ"):
        headers["api-key"] = key
    return headers


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """The environment's proxy for this address. httpx's own choice crashes on an IPv6 range in NO_PROXY."""
    proxies = getproxies()
    given = proxies.get(url.scheme) or proxies.get("all")
    if not given or proxy_bypass(url.netloc.decode()):
        return None
    address = given.replace("socks://", "socks5://") if "://" in given else f"http://{given}"
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ip_address(url.host) in ip_network(entry.strip(), strict=False):
                return None
    try:
        return httpx.Proxy(address)
    except (ValueError, httpx.InvalidURL):
        raise InputError("The proxy in the environment must be an http://, https:// or socks5:// address.") from None
