"""Reading a posted form, within its limits."""

from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request

from ..core import limits
from ..core.errors import InvalidError

Form = ImmutableMultiDict[str, str]


class FormTooLargeError(InvalidError):
    """The form is past a limit, and was not read."""


async def read_form(request: Request, most_bytes: int = limits.FORM_BYTES) -> Form:
    """The fields, with the line feeds that were typed. A browser sends each as CR LF."""
    if request.headers.get("content-type", "").partition(";")[0] not in ("", "application/x-www-form-urlencoded"):
        raise InvalidError("The page takes forms only.", "Send application/x-www-form-urlencoded.")
    _require_within(int(request.headers.get("content-length", 0)), most_bytes)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _require_within(len(body), most_bytes)
    if body.count(b"&") >= limits.FORM_FIELDS:
        raise FormTooLargeError(f"The form is past the limit of {limits.FORM_FIELDS:,} fields.", "Send fewer.")
    try:
        fields = parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError as error:
        raise InvalidError("The form is not UTF-8, so nothing was changed.", "Send it from the page.") from error
    return Form([(name, value.replace("\r\n", "\n")) for name, value in fields])


def _require_within(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        limit = f"{most_bytes // limits.MIB} MiB" if most_bytes >= limits.MIB else f"{most_bytes:,} bytes"
        raise FormTooLargeError(
            f"The form is past the limit of {limit}, so nothing was changed.",
            "Send less. A file this large is edited in its skill's folder.",
        )
