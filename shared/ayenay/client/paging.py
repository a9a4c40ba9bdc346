"""Reads a list that a service gives a page at a time."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from ayenay.client.link import Link
from ayenay.wire.request import Request

Page = TypeVar("Page")
Row = TypeVar("Row")


async def read_pages(
    link: Link,
    request: Callable[[int | None], Request[Page]],
    rows: Callable[[Page], list[Row]],
    limit: int = sys.maxsize,
    timeout_s: float | None = None,
) -> list[Row]:
    """`request` is given the `next` of the page before, and None for the first."""
    found: list[Row] = []
    place = None
    while len(found) < limit:
        page: Any = await link.call(request(place), timeout_s)
        found += rows(page)
        if (place := page.next) is None:
            break
    return found[:limit]
