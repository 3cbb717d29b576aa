"""Runs visitors' requests: checks the arguments, shares two workers, and words the errors."""

import functools
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, Any

import gradio as gr
from pydantic import Field, ValidationError, validate_call

from unshade.demo.workspace import ExpiredError
from unshade.errors import UnshadeError, one_line

Fraction = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Fraction, Fraction]
"""An (x, y) as shares of the photo's width and height."""
JOBS = 2
WORKERS = ThreadPoolExecutor(JOBS)
"""Gradio runs handlers on any of 40 threads, and each would keep a heap of freed pictures."""
QUEUE: dict[str, Any] = {"concurrency_id": "work", "concurrency_limit": JOBS}
"""All work shares one limit, which bounds memory."""


@contextmanager
def readable_errors() -> Iterator[None]:
    """Turn what a visitor can fix into a `gr.Error`, the only kind whose message reaches them."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        message = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise gr.Error(one_line(message), print_exception=False) from None
    except UnshadeError as error:
        title = "Expired" if isinstance(error, ExpiredError) else "Error"
        raise gr.Error(one_line(error), title=title, print_exception=False) from None


def job(handler: Callable[..., Any]) -> Callable[..., Any]:
    """`handler`, run on the workers, with JSON arguments checked against its annotations."""
    checked, names = validate_call(handler), inspect.signature(handler).parameters

    @functools.wraps(handler)
    def run(*args: Any, **kwargs: Any) -> Any:
        by_name = dict(zip(names, args, strict=False)) | kwargs  # So that errors name them.
        with readable_errors():
            return WORKERS.submit(checked, **by_name).result()

    return run
