"""All that a run folder holds before its first step. A bag carries it, so it replays alone."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from plant_core.runs import Event, RunFolder, RunSettings


class Setup(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    settings: RunSettings
    controller: bytes | None = None
    model: bytes | None = None
    edits: tuple[Event, ...] = ()
    controller_plug_in: str = Field("", exclude=True)
    plant_plug_in: str = Field("", exclude=True)
    """The classes that the user has named for this start. No file or bag gets these."""

    def copies(self, folder: RunFolder) -> dict[Path, bytes]:
        """Return the user's files that the folder keeps, by their place in it."""
        files = {folder.controller_file: self.controller, folder.model_file: self.model}
        return {file: content for file, content in files.items() if content}

    def with_copies(self, folder: RunFolder, copies: dict[Path, bytes]) -> Self:
        controller = copies.get(folder.controller_file, self.controller)
        model = copies.get(folder.model_file, self.model)
        return self.model_copy(update={"controller": controller, "model": model})

    def settings_with_digests(self, folder: RunFolder) -> RunSettings:
        digests = {file.name: digest_of(content) for file, content in self.copies(folder).items()}
        return self.settings.model_copy(update={"sha256": digests})


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def setup_of(folder: RunFolder) -> Setup:
    controller, model = (
        file.read_bytes() if file.exists() else None
        for file in (folder.controller_file, folder.model_file)
    )
    return Setup(settings=folder.settings(), controller=controller, model=model)
