"""The Gradio app around the tabs, closed to URLs."""

import shutil
from collections.abc import Sequence
from typing import Any

import gradio as gr
from gradio_client.utils import is_file_obj, is_http_url_like, traverse
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from unshade.demo.jobs import readable_errors
from unshade.demo.samples import RunnableSamples
from unshade.demo.tab import MAX_UPLOAD_MB, WEB, Tab, file_url
from unshade.demo.workspace import Workspace
from unshade.errors import UnshadeError

NO_URLS = "Upload the photo itself: this demo fetches no URLs."
MAX_WAITING = 64


class RefuseUrlRoutes:
    """Gradio's file routes relay any URL that is put in place of a path."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = scope["type"] == "http" and "://" in scope["path"]
        await (PlainTextResponse(NO_URLS, 403) if refused else self.app)(scope, receive, send)


class Demo(gr.Blocks):
    def __init__(self, tabs: Sequence[Tab], workspace: Workspace) -> None:
        super().__init__(title="Unshade", fill_width=True)
        self.workspace = workspace
        self.example_photos = [path for tab in tabs for path in tab.examples]
        with self:
            gr.Markdown("# Unshade\nTake the lighting out of a photo, at full size.", elem_id="top")
            for tab in tabs:
                with gr.Tab(tab.title):
                    tab.build()
            gr.Markdown(
                f"Files of up to {MAX_UPLOAD_MB} MB. Uploads and results are deleted within "
                f"{workspace.minutes:g} minutes."
            )

    async def preprocess_data(
        self, block_fn: Any, inputs: list[Any], *args: Any, **kwargs: Any
    ) -> Any:
        """Check each file in a request first, since Gradio would download one that is a URL."""
        with readable_errors():
            inputs = traverse(inputs, self._local_file, is_file_obj)
        return await super().preprocess_data(block_fn, inputs, *args, **kwargs)

    def _local_file(self, file: dict[str, Any]) -> dict[str, Any]:
        """`file` as a path in the workspace. The API page's samples give an example's URL."""
        path = file["path"]
        if is_http_url_like(path):
            example = next((x for x in self.example_photos if path.endswith(file_url(x))), None)
            if example is None:
                raise UnshadeError(NO_URLS)
            path = str(shutil.copy(example, self.workspace.new_folder()))
        return file | {"path": str(self.workspace.find(path)), "url": None}

    def serve(self, host: str | None, port: int | None) -> None:
        """Run until the process is stopped."""
        middleware = [
            Middleware(RefuseUrlRoutes),
            Middleware(RunnableSamples, example=self.example_photos[0]),
        ]
        self.queue(max_size=MAX_WAITING, api_open=False).launch(
            server_name=host,
            server_port=port,
            max_file_size=f"{MAX_UPLOAD_MB}mb",
            allowed_paths=[str(path) for path in self.example_photos],
            app_kwargs={"middleware": middleware},
            css_paths=WEB / "style.css",
            state_session_capacity=200,
            footer_links=["api"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
