"""The pack's own weight files: safetensors that say what they are and how they were trained."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from ..runtime.atomic import atomic_write
from ..runtime.errors import WeightsError
from .weights import require_finite

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    kind: str
    architecture: Mapping[str, Any]
    tensors: Mapping[str, Tensor]
    training: Mapping[str, Any]
    backbone: str = "none"

    @property
    def halves(self) -> dict[str, Tensor]:
        """Convert the tensors to float16, which halves the file and costs nothing visible."""
        return {key: t.detach().cpu().half().contiguous() for key, t in self.tensors.items()}

    def save(self, path: Path) -> None:
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "kind": self.kind,
            "backbone": self.backbone,
            "architecture": json.dumps(self.architecture),
            "training": json.dumps(self.training),
        }
        require_finite(tensors := self.halves)
        with atomic_write(path) as file:
            file.write(safetensors.torch.save(tensors, metadata))


def read_checkpoint(path: Path, kind: str) -> Checkpoint | None:
    """Read `path`, or return None if it is not one of the pack's files of that `kind`."""
    if path.suffix.lower() != ".safetensors":
        return None
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
    if "format_version" not in metadata or metadata.get("kind") != kind:
        return None
    if int(metadata["format_version"]) > FORMAT_VERSION:
        raise WeightsError(
            f"{path} has format version {metadata['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}: update Geodesic Style"
        )
    require_finite(tensors := safetensors.torch.load_file(path))
    return Checkpoint(
        kind=metadata["kind"],
        architecture=json.loads(metadata["architecture"]),
        tensors=tensors,
        training=json.loads(metadata["training"]),
        backbone=metadata["backbone"],
    )
