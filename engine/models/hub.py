"""Files from the Hugging Face hub. Its client is imported late, since front ends never need it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenvox.engine.errors import SetupError


def cached(repository: str, files: list[str]) -> Path | None:
    """The repository's folder, if all of `files` are already in it. Uses no network."""
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(repository, allow_patterns=files, local_files_only=True))
    except OSError:
        return None
    return folder if all((folder / file).is_file() for file in files) else None


def fetch_folder(repository: str, files: list[str], advice: str) -> Path:
    """Files that the repository does not list are left out, with no error."""
    from huggingface_hub import snapshot_download

    with _one_line(repository, advice):
        return Path(snapshot_download(repository, allow_patterns=files))


def fetch_file(repository: str, file: str, advice: str) -> Path:
    from huggingface_hub import hf_hub_download

    with _one_line(f"{file} from {repository}", advice):
        return Path(hf_hub_download(repository, file))


@contextmanager
def _one_line(wanted: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client, its transport and the disk have no error in common
        raise SetupError(f"cannot fetch {wanted} ({type(error).__name__}): check the network, or {advice}") from error
