"""Downloading the used part of a published safetensors file, from the hub or a mirror of it."""

import json
import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..runtime.errors import WeightsError
from ..runtime.imports import lazy_import
from ..runtime.progress import Downloading

log = logging.getLogger(__name__)
hub = lazy_import("huggingface_hub", "huggingface_hub")
CHUNK = 2**20  # bytes; a download reports, and can be cancelled, after each


@dataclass(frozen=True)
class HubFile:
    """Published weights, which are downloaded on first use unless the user has put them down."""

    name: str
    repository: str
    filename: str  # a safetensors file
    revision: str  # a commit
    prefix: str = ""  # of the names of the tensors that are used

    @property
    def remedy(self) -> str:
        return (
            f"Download https://huggingface.co/{self.repository}/resolve/{self.revision}/"
            f"{self.filename} and save it as ComfyUI/models/geodesic_style/{self.name}.safetensors "
            "(outside ComfyUI, give its path in place of the model's name)."
        )

    def find(self, folders: Sequence[Path] = (), progress: Downloading | None = None) -> Path:
        """Look in `folders` and the hub's caches, or else download to the first writable folder."""
        name = f"{self.name}.safetensors"
        for folder in folders:
            if (folder / name).exists():
                return folder / name
        for revision in (self.revision, "main"):
            whole = hub.try_to_load_from_cache(self.repository, self.filename, revision=revision)
            if isinstance(whole, str):
                return Path(whole)
        place = "geodesic_style", self.repository.replace("/", "--"), self.revision
        if not (path := Path(hub.constants.HF_ASSETS_CACHE, *place, name)).exists():
            path = next((folder / name for folder in folders if os.access(folder, os.W_OK)), path)
            self._download(path, progress)
        return path

    def _download(self, path: Path, progress: Downloading | None) -> None:
        """Resume a partial file. Processes may share it: they write equal bytes at equal places."""
        log.info("Downloading %s, once", self.name)
        with self._explain_failure():
            start = 8 + int.from_bytes(b"".join(self._read(0, 8)), "little")
            header, span = _excerpt(json.loads(b"".join(self._read(8, start))), self.prefix)
        partial = path.with_suffix(f".{zlib.crc32(header + self.revision.encode()):x}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        total = len(header) + len(span)
        with partial.open("r+b") as file:
            file.write(header)
            done = file.seek(0, os.SEEK_END)
            with tqdm(desc=self.name, total=total, initial=done, unit="B", unit_scale=True) as bar:
                for chunk in self._read(start + span.start + done - len(header), start + span.stop):
                    bar.update(file.write(chunk))
                    if progress:
                        progress(file.tell(), total)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):  # another process has finished first
            if not path.exists():
                partial.replace(path)

    def _read(self, start: int, stop: int) -> Iterator[bytes]:
        """Stream a range of the file. A dropped connection is reopened if it brought anything."""
        url = hub.hf_hub_url(self.repository, self.filename, revision=self.revision)
        while (first := start) < stop:
            with self._explain_failure():
                try:
                    for chunk in _stream_range(url, start, stop):
                        start += len(chunk)
                        yield chunk
                except Exception:
                    if start == first:
                        raise

    @contextmanager
    def _explain_failure(self) -> Iterator[None]:
        try:
            yield
        except WeightsError:
            raise
        except Exception as error:  # the hub's HTTP client, and so its errors, vary by release
            raise WeightsError(
                f"{self.name} is not on this computer and could not be downloaded. {self.remedy}"
                f"\nThe download said: {error}"
            ) from error


def _stream_range(url: str, start: int, stop: int) -> Iterator[bytes]:
    """Yield bytes `start` to `stop`, also from a server that answers with the whole file."""
    wanted = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
    options = {"headers": hub.utils.build_hf_headers() | wanted}
    options["timeout"] = hub.constants.HF_HUB_DOWNLOAD_TIMEOUT
    session = hub.get_session()  # it has the user's proxy, certificates and offline mode
    httpx = callable(session.stream)  # before version 1, the hub used requests
    with (
        session.stream("GET", url, **options) if httpx else session.get(url, stream=True, **options)
    ) as response:
        response.raise_for_status()
        position = start if response.status_code == 206 else 0
        for chunk in (response.iter_bytes if httpx else response.iter_content)(CHUNK):
            yield chunk[max(0, start - position) : stop - position]
            if (position := position + len(chunk)) >= stop:
                return
    raise OSError(f"the file ends after {position} bytes")


def _excerpt(entries: dict[str, Any], prefix: str) -> tuple[bytes, range]:
    """Find the span of a safetensors file that holds the tensors of `prefix`, and its header."""
    places = {key: each["data_offsets"] for key, each in entries.items() if key != "__metadata__"}
    used = [offset for key, place in places.items() if key.startswith(prefix) for offset in place]
    first, last = min(used), max(used)
    kept = {
        key: entries[key] | {"data_offsets": [start - first, stop - first]}
        for key, (start, stop) in places.items()
        if first <= start and stop <= last
    }
    header = json.dumps(kept).encode()
    header += b" " * (-len(header) % 8)  # keeps the tensors aligned
    return len(header).to_bytes(8, "little") + header, range(first, last)
