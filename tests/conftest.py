import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored, which its children inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
