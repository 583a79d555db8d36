"""Files from the Hugging Face hub. Its client is imported late, since front ends never need it."""

import errno
import hashlib
import logging
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from evenvox.engine.errors import SetupError

log = logging.getLogger(__name__)

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR)


def cached(repository: str, files: list[str]) -> Path | None:
    """The repository's folder, if all of `files` are already in it, undamaged. Uses no network."""
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(repository, allow_patterns=files, local_files_only=True))
    except OSError:
        return None
    paths = [folder / file for file in files]
    return folder if all(path.is_file() for path in paths) and not _discard_damaged(paths) else None


def fetch_folder(repository: str, files: list[str], advice: str) -> Path:
    """Files that the repository does not list are left out, with no error."""
    from huggingface_hub import snapshot_download

    return _fetch(lambda: snapshot_download(repository, allow_patterns=files), files, repository, advice)


def fetch_file(repository: str, file: str, advice: str) -> Path:
    from huggingface_hub import hf_hub_download

    return _fetch(lambda: hf_hub_download(repository, file), ["."], f"{file} from {repository}", advice)


def _fetch(download: Callable[[], str], within: list[str], wanted: str, advice: str) -> Path:
    """The client checks a file's length as it arrives, and nothing afterwards."""
    for _ in range(2):  # the first answer may come from its cache
        with _one_line(wanted, advice):
            path = Path(download())
        if not _discard_damaged([path / file for file in within]):
            return path
    raise SetupError(f"cannot fetch {wanted} (it arrives damaged): check any proxy, and HF_ENDPOINT")


def _discard_damaged(paths: list[Path]) -> list[Path]:
    damaged = [path for path in paths if path.is_file() and not _matches_its_hash(path)]
    for path in damaged:
        blob = path.resolve()  # were only the link deleted, the client would link to the same bytes again
        try:
            blob.unlink()
            path.unlink()
        except OSError as error:
            raise SetupError(f"{blob} is damaged and cannot be replaced ({error.strerror}): delete it") from error
        log.warning("Discarded %s, which does not match its checksum", path)
    return damaged


def _matches_its_hash(path: Path) -> bool:
    """The client links a file to a blob named for its SHA-256 or, if it is small, for its hash in git."""
    name = path.readlink().name if path.is_symlink() else ""
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", name):
        return True
    digest = hashlib.sha256() if len(name) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == name


@contextmanager
def _one_line(wanted: str, advice: str) -> Iterator[None]:
    from huggingface_hub.constants import HF_HUB_CACHE, HF_HUB_OFFLINE

    try:
        with _quiet():
            yield
    except Exception as error:  # the hub's client, its transport and the disk have no error in common
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            message = f"cannot write to {HF_HUB_CACHE} ({error.strerror}): set HF_HOME to another folder"
        elif HF_HUB_OFFLINE:
            message = f"cannot fetch {wanted}, since HF_HUB_OFFLINE is set, and it is not in {HF_HUB_CACHE}"
        else:
            cause = f"{type(error).__name__}: {error}".splitlines()[0].partition(". ")[0][:160]
            message = f"cannot fetch {wanted} ({cause}): check the network, or {advice}"
        raise SetupError(message) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """The client warns at each retry and before it runs out of room, and draws progress bars even into a log."""
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    client_log = logging.getLogger("huggingface_hub")
    with warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        restore.callback(client_log.setLevel, client_log.level)
        client_log.setLevel(logging.ERROR)
        if not sys.stderr.isatty() and not are_progress_bars_disabled():
            restore.callback(enable_progress_bars)
            disable_progress_bars()
        yield
