"""Object storage. A URL goes wherever a path does."""

from . import _native


def configure(bucket: str, **options: str | int | bool) -> None:
    """Sets `object_store`'s options for a bucket, over those of the environment.

    They hold in this process and its forks. Spawned workers see only the environment.

    >>> configure("gs://open-data", skip_signature=True)
    >>> configure("gs://open-data", anonymous=True)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    InvalidArgumentError: gs://open-data: there is no option "anonymous"
    """
    pairs = [
        (key, str(value).lower() if isinstance(value, bool) else str(value))
        for key, value in options.items()
    ]
    _native.configure_storage(bucket, pairs)
