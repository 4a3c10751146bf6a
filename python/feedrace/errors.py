"""The exceptions of feedrace. One that your own function raises reaches you as it is."""

__all__ = [
    "CheckpointError",
    "DataLossError",
    "Error",
    "InvalidArgumentError",
    "NotFoundError",
    "StorageError",
]


class Error(Exception):
    """A fault, with the place where it was found. Facts that do not apply are `None`.

    >>> try:
    ...     fr.io.parse_example([b""], {"label": fr.io.FixedLenFeature([], fr.int64)})
    ... except fr.Error as error:
    ...     error.kind, error.record, error.feature
    ('MissingFeature', 0, 'label')
    """

    kind: str = "InvalidArgument"
    """The name of the `ErrorKind` in Rust."""
    file: str | None = None
    record: int | None = None
    """Counted from zero in the file or, with no file, in the batch."""
    offset: int | None = None
    feature: str | None = None


class InvalidArgumentError(Error, ValueError):
    """An argument or a spec makes no sense, or data does not fit it."""


class DataLossError(Error):
    """A file or a record is cut, corrupt, or of another format."""


class StorageError(Error, OSError):
    """A file cannot be opened, read or written."""


class NotFoundError(StorageError, FileNotFoundError):
    """A file does not exist, or a pattern matches none."""


class CheckpointError(Error):
    """A checkpoint cannot be taken, or does not fit the pipeline."""

    kind = "Checkpoint"


_CLASSES: dict[str, type[Error]] = {
    "Io": StorageError,
    "NoFiles": NotFoundError,
    "Truncated": DataLossError,
    "BadLengthCrc": DataLossError,
    "BadDataCrc": DataLossError,
    "BadCompression": DataLossError,
    "BadImage": DataLossError,
    "Malformed": DataLossError,
    "BadMetadata": DataLossError,
    "Checkpoint": CheckpointError,
    "Cancelled": Error,
    "Panic": Error,
}


def _from_native(
    text: str,
    kind: str,
    place: tuple[str | None, int | None, int | None, str | None],
    is_missing: bool,
    raised: BaseException | None,
) -> BaseException:
    if raised is None:
        error = (NotFoundError if is_missing else _CLASSES.get(kind, InvalidArgumentError))(text)
        error.kind = kind
        error.file, error.record, error.offset, error.feature = place
        return error
    if isinstance(raised, StopIteration | StopAsyncIteration):
        # Raised again, it would pass for the end of the dataset.
        cause, raised = raised, RuntimeError(f"a function raised {type(raised).__name__}")
        raised.__cause__ = cause
    if isinstance(raised, Error) and raised.file is None and place[0] is not None:
        raised.file, raised.record, raised.offset, _ = place
    if any(fact is not None for fact in place) and text not in getattr(raised, "__notes__", ()):
        raised.add_note(text)
    return raised
