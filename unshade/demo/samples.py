"""Makes the samples on Gradio's API page run as pasted.

Gradio's own take a PDF from another site as the photo, and its cURL one loses the event's id in a
subshell. They have no setting, so this rewrites the description that the page is drawn from.
"""

import json
import shlex
from pathlib import Path
from typing import Any

from gradio.route_utils import get_root_url
from gradio_client import handle_file
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unshade.demo.tab import file_url

INFO = "/gradio_api/info"
CURL = """\
FILE=$(curl -s {photo} \\
  | curl -s {api}/upload -F 'files=@-;filename=photo.jpg' | cut -d'"' -f2)
EVENT=$(curl -s {api}/call/v2{name} -H 'Content-Type: application/json' \\
  -d {arguments} \\
  | cut -d'"' -f4)
curl -sN {api}/call{name}/$EVENT"""


def mend(name: str, endpoint: dict[str, Any], root: str, photo_url: str) -> None:
    """Change an endpoint's description in place. Its first parameter is the photo."""
    photo, *options = endpoint["parameters"]
    stock_url, photo["example_input"] = photo["example_input"]["url"], handle_file(photo_url)
    values = {photo["parameter_name"]: {"path": "$FILE", "meta": photo["example_input"]["meta"]}}
    values |= {option["parameter_name"]: option["parameter_default"] for option in options}
    arguments = shlex.quote(json.dumps(values)).replace("$FILE", "'\"$FILE\"'")
    samples = endpoint["code_snippets"]
    samples |= {language: code.replace(stock_url, photo_url) for language, code in samples.items()}
    samples["bash"] = CURL.format(
        photo=shlex.quote(photo_url), api=f"{root}/gradio_api", name=name, arguments=arguments
    )


class RunnableSamples:
    def __init__(self, app: ASGIApp, example: Path) -> None:
        self.app, self.example = app, example

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With a query, the route answers a client's program, and has no samples to mend.
        if scope["type"] != "http" or not scope["path"].endswith(INFO) or scope["query_string"]:
            return await self.app(scope, receive, send)
        body = bytearray()

        async def collect(message: Message) -> None:
            body.extend(message.get("body", b""))

        await self.app(scope, receive, collect)
        info, root = json.loads(body), get_root_url(Request(scope), INFO, scope["app"].root_path)
        for name, endpoint in info.get("named_endpoints", {}).items():
            mend(name, endpoint, root, f"{root}/{file_url(self.example)}")
        await JSONResponse(info)(scope, receive, send)
