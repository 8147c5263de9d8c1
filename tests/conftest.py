import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium from PATH, driven by Playwright."""
    from tools.browser import NAMES, chromium

    if not any(map(shutil.which, NAMES)):
        pytest.skip("needs Chromium or Chrome on PATH")
    with chromium() as launched:
        yield launched
