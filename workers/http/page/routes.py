"""The routes for the page's own files. All else that the page shows comes from the routes for jobs."""

from collections.abc import Iterable
from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from synth.base.kinds import DTYPES, PROFILES
from synth.language.formats.kinds import FileFormat

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript"}
_ASSETS = [x.name for x in files(__package__).iterdir() if x.name.rpartition(".")[2] in _MEDIA_TYPES]
# These files show nothing of any job, and a browser asks for them without a token.
PUBLIC = frozenset({"/", *(f"/{name}" for name in _ASSETS)})
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_CHOICES: dict[str, Iterable[str]] = {"profiles": PROFILES, "dtypes": DTYPES, "formats": FileFormat}
router = APIRouter(include_in_schema=False)


def _file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


@router.get("/")
def page() -> Response:
    """Give the page, with this release's profiles, number types and file formats as its choices."""
    text = _file("page.html")
    for name, values in _CHOICES.items():
        text = text.replace(f"<!-- {name} -->", "".join(f"<option>{value}</option>" for value in values))
    return HTMLResponse(text, headers=_HEADERS)


def asset(request: Request) -> Response:
    """Give the page's style sheet, or one of its scripts."""
    name = request.url.path.rpartition("/")[2]
    return Response(_file(name), media_type=_MEDIA_TYPES[name.rpartition(".")[2]], headers=_HEADERS)


for _name in _ASSETS:
    router.add_api_route(f"/{_name}", asset)
