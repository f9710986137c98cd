"""What a chat server's error means: whose fault it is, and whether trying again can help."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from workbench.systems.worker.answer_rows import Unanswered

_ADVICE = {
    401: "Check the variable that `key_env` names.",
    402: "Check the account's credit.",
    404: "Check `model`, and `url`, which often ends in /v1.",
    407: "Check the proxy's credentials.",
}
# Providers' error codes, and the status that each one stands for.
_STATUSES = {
    **dict.fromkeys(("invalid_api_key", "authentication_error", "api_key_invalid"), 401),
    **dict.fromkeys(("insufficient_quota", "billing_hard_limit_reached", "billing_not_active", "billing_error"), 402),
    **dict.fromkeys(("model_not_found", "deploymentnotfound"), 404),
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error"), 429),
}
_TOO_LARGE = 413
_ABOUT_THE_INPUT = {
    *("context_length_exceeded", "exceed_context_size_error", "string_above_max_length"),
    *("content_filter", "content_policy_violation", "invalid_prompt"),
}
_ABOUT_AN_OPTION = {"unsupported_parameter", "unsupported_value", "unknown_parameter"}


class RequestError(Exception):
    """A request that got no completion. The server may be at fault, or this one input."""

    def __init__(
        self, words: str, reason: str = "", *, temporary: bool = False, rate_limit: bool = False, advice: str = ""
    ) -> None:
        self.words = words
        self.reason = reason
        """`words` are ours, and never quote the input. `reason` is the server's, and may."""
        self.temporary = temporary
        self.rate_limit = rate_limit
        self.advice = advice
        """It is set if the account or the settings are at fault, so that no request can succeed."""
        self.wait: float | None = None
        self.index = 0
        """The request's index among the inputs."""


def check_reply(status: int, headers: Mapping[str, str], reply: bytes) -> None:
    """Raises `Unanswered` for an error that the server blames on the input, and `RequestError` for any other."""
    error = _error_in(reply) if status != 200 or b'"error"' in reply else None
    if status == 200 and error is None:
        return
    error = error or {}
    words = "got an error from the server" if status == 200 else f"got HTTP {status} from the server"
    reason = str(error.get("message") or reply[:2000].decode(errors="replace"))[:2000]
    codes = [str(error.get(key)).lower() for key in ("code", "type")]
    if status == 200:
        # A gateway that has already sent its status line puts the real status in the body.
        status = int(codes[0]) if codes[0] in map(str, range(400, 600)) else 500
    # A request that is too large stays so, though some servers give it the code of a rate limit.
    if status == _TOO_LARGE or _ABOUT_THE_INPUT.intersection(codes):
        raise Unanswered(words, reason)
    status = next((_STATUSES[code] for code in codes if code in _STATUSES), status)
    advice = "Check `options`." if _ABOUT_AN_OPTION.intersection(codes) else _ADVICE.get(status, "")
    temporary = status in (408, 409, 429) or status >= 500
    failure = RequestError(words, reason, temporary=temporary, rate_limit=status == 429, advice=advice)
    failure.wait = retry_after(headers)
    raise failure


def _error_in(reply: bytes) -> dict[str, Any] | None:
    """The error object, which is at the top of the reply, in a list of one, or in the reply's first choice."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        body = json.loads(reply)
        body = body[0] if isinstance(body, list) else body
        error = body.get("error")
        if not error:
            error = body["choices"][0].get("error") if "choices" in body else body
        if error:
            return error if isinstance(error, dict) else {"message": error}
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait. `Retry-After` holds seconds, or a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
