"""The modules that calls need, which are too slow to import along with the package."""


def load_libraries() -> type:
    """Import them, and give `concurrent.futures.Future`.

    A breaker or registry does this as it is made, so that no blocking call has to.
    CPython can hang a child that is forked while another thread imports, and crash if it exits
    then.
    """
    import inspect  # noqa: F401
    import logging  # noqa: F401
    from concurrent.futures import Future

    return Future
