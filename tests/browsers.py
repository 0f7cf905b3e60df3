"""The browsers that the pages are tested in."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# Even with background networking off, Chromium looks up its maker's hosts.
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def installed(browser):
    if (path := shutil.which(browser)) is None:
        assert "CI" not in os.environ, f"CI must install {browser}"
        pytest.skip(f"no `{browser}` on PATH: install it to test the pages in that browser")
    return path


@contextmanager
def chromium():
    path = installed("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=[_LOOPBACK_ONLY]) as browser,
    ):
        yield browser
