import pytest

from windows_support import WIDTHS, start_wine, stop_wine


@pytest.fixture(scope="session", autouse=True)
def wine_server():
    try:
        start_wine()
        yield
    finally:
        stop_wine()


@pytest.fixture(scope="session", params=WIDTHS)
def width(request):
    """A test that takes this runs for 64-bit programs and for 32-bit ones."""
    return request.param
