"""Reading config files, and replacing them atomically."""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
from collections.abc import Iterable, Iterator, Mapping

from synthaccept.errors import Place, Refusal

MAX_BYTES = 8 * 1024 * 1024

Target = str | os.PathLike[str]


@contextlib.contextmanager
def refusing(action: str, path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's errors about a file into a refusal."""
    try:
        yield
    except OSError as error:
        raise Refusal(f"cannot {action} the file: {error.strerror or error}", Place(os.fspath(path))) from error


def read(path: str) -> str:
    """The text of a config file, with its byte order mark and line ends."""
    with refusing("read", path), open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Refusal("the file is above the limit of 8 MB", Place(path), "split it")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refusal("the file is not UTF-8 text", Place(path, line, 1), "save it as UTF-8") from error


def write(contents: Mapping[str, str | bytes], originals: Mapping[str, str] | None = None) -> None:
    """Replace each file whole. None is replaced until all are staged, and still hold their `originals`."""
    with contextlib.ExitStack() as cleanup:
        staged = {path: _stage(path, content, cleanup) for path, content in contents.items()}
        if originals:
            _lock_folders({os.path.dirname(target) for _, target in staged.values()}, cleanup)
            for path in contents:
                if path in originals and read(path) != originals[path]:
                    raise Refusal("the file changed while it was being edited", Place(path), "run the command again")
        for path, (temporary, target) in staged.items():
            with refusing("write", path):
                os.replace(temporary, target)


def _stage(path: str, content: str | bytes, cleanup: contextlib.ExitStack) -> tuple[str, str]:
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".synthaccept-{os.urandom(6).hex()}.tmp")
    with refusing("write", path):
        old = os.stat(path) if os.path.lexists(target) else None
        if old and not (stat.S_ISREG(old.st_mode) and os.access(target, os.W_OK)):
            raise Refusal("cannot write the file: it is read-only, or not a regular file", Place(path))
        with open(temporary, "xb") as file:
            cleanup.callback(_discard, temporary)
            if old:
                for owners in ((-1, old.st_gid), (old.st_uid, -1)):
                    with contextlib.suppress(PermissionError):  # only root can give a file away
                        os.fchown(file.fileno(), *owners)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
    return temporary, target


def _lock_folders(folders: set[str], cleanup: contextlib.ExitStack) -> None:
    for folder in sorted(folders):
        with contextlib.suppress(OSError):  # cluster file systems are often mounted without locks
            descriptor = os.open(folder, os.O_RDONLY)
            cleanup.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def listed(targets: Target | Iterable[Target]) -> list[str]:
    return [os.fspath(target) for target in ([targets] if isinstance(targets, str | os.PathLike) else targets)]


def upward(folder: str) -> Iterator[str]:
    """A folder and its parents, as far as the top of its git repository."""
    folder = os.path.abspath(folder)
    yield folder
    if os.path.dirname(folder) != folder and not os.path.exists(os.path.join(folder, ".git")):
        yield from upward(os.path.dirname(folder))
