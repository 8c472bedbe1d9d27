"""Files from the Hugging Face Hub, kept in its usual cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ring.errors import RingError


def download(repository: str, filename: str) -> Path:
    """The local copy of a file, fetched if it is not yet cached."""
    from huggingface_hub import hf_hub_download

    with downloading(f"{filename} of {repository}"):
        return Path(hf_hub_download(repository, filename))


@contextmanager
def downloading(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's own errors, its HTTP client's and the disk's share no base
        cause = " ".join(str(error).split())
        raise RingError(f"Could not download {what} from Hugging Face: {cause}") from error
