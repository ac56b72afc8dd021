"""Map errors to HTTP statuses and headers."""

from dataclasses import replace
from http import HTTPStatus
from typing import NamedTuple

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ..biometric.results import (
    AlreadyEnrolledError,
    MismatchedRecordingsError,
    SimilarNameError,
    UnknownPersonError,
)
from ..driving.fleet import NotInFleetError
from ..shared.database import ScrubPendingError, StoreError
from ..shared.errors import EcgidError
from .errors import (
    ConnectionLimitError,
    ErrorDetail,
    RequestError,
    RequestTimeoutError,
    UnauthorizedError,
    build_error_detail,
    logger,
)
from .validation_messages import describe_validation_errors

HANDLED_ERRORS = (EcgidError, RequestError, HTTPException, RequestValidationError, OSError)

STATUS_BY_KIND = {
    "unreadable": HTTPStatus.BAD_REQUEST,
    "unauthorized": HTTPStatus.UNAUTHORIZED,
    "forbidden": HTTPStatus.FORBIDDEN,
    "not_found": HTTPStatus.NOT_FOUND,
    "request_timeout": HTTPStatus.REQUEST_TIMEOUT,
    "conflict": HTTPStatus.CONFLICT,
    "too_large": HTTPStatus.CONTENT_TOO_LARGE,
    "unusable": HTTPStatus.UNPROCESSABLE_CONTENT,
    "too_many": HTTPStatus.TOO_MANY_REQUESTS,
    "unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
}
_KIND_BY_STATUS = {status: kind for kind, status in STATUS_BY_KIND.items()}
# The library errors whose kind in the API is more specific than their own `kind`.
_KIND_BY_ERROR_CLASS: dict[type[Exception], str] = {
    AlreadyEnrolledError: "conflict",
    MismatchedRecordingsError: "conflict",
    NotInFleetError: "not_found",
    SimilarNameError: "conflict",
    UnknownPersonError: "not_found",
}
_MESSAGES_BY_STATUS = {  # for the router's own errors
    HTTPStatus.NOT_FOUND: "There is no HTTP route at this path; /openapi.json lists them. A live "
    "stream needs a WebSocket, whose Upgrade header a proxy must forward.",
    HTTPStatus.METHOD_NOT_ALLOWED: "This route takes another method; see /openapi.json.",
}
_HEADERS_BY_ERROR_CLASS: dict[type[Exception], dict[str, str]] = {
    ConnectionLimitError: {"Connection": "close"},
    RequestTimeoutError: {"Connection": "close"},
    UnauthorizedError: {"WWW-Authenticate": "Bearer"},
}


class HttpError(NamedTuple):
    status: HTTPStatus
    detail: ErrorDetail
    headers: dict[str, str]


def to_http_error(error: Exception) -> HttpError:
    """Convert one of `HANDLED_ERRORS`. The message never contains a path on the server."""
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, RequestError):  # FastAPI wraps errors from reading the body
            return to_http_error(error.__cause__)
        status = HTTPStatus(error.status_code)
        kind = _KIND_BY_STATUS.get(status, status.name.lower())
        message = _MESSAGES_BY_STATUS.get(status, error.detail)
        return HttpError(status, _build_detail(kind, message), dict(error.headers or {}))
    detail = _describe_error(error)
    headers = dict(_HEADERS_BY_ERROR_CLASS.get(type(error), {}))
    if isinstance(error, RequestError) and error.retry_after_s is not None:
        headers["Retry-After"] = str(error.retry_after_s)
    return HttpError(STATUS_BY_KIND[detail.kind], detail, headers)


def _describe_error(error: Exception) -> ErrorDetail:
    if isinstance(error, RequestValidationError):
        return _build_detail("unreadable", describe_validation_errors(error.errors()))
    if isinstance(error, EcgidError | RequestError) and not isinstance(error, StoreError):
        detail = build_error_detail(error)
        return replace(detail, kind=_KIND_BY_ERROR_CLASS.get(type(error), detail.kind))
    logger.error("%s", error)
    if isinstance(error, ScrubPendingError):
        message = (
            "Deleted, but a reader keeps the data on disk; run `ecgid db scrub` on the server."
        )
    else:
        message = "The store or the disk is unavailable; see the server's log."
    return ErrorDetail("unavailable", message)


def _build_detail(kind: str, message: str) -> ErrorDetail:
    """Replace the lone surrogates that a client's field name may contain."""
    return ErrorDetail(kind, message.encode(errors="replace").decode())
