"""All that a run folder holds before its first step. A bag carries it, so it replays alone."""

from pydantic import BaseModel, ConfigDict

from plant_core.runs import Event, RunFolder, RunSettings


class Setup(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    settings: RunSettings
    controller: bytes | None = None
    model: bytes | None = None
    edits: tuple[Event, ...] = ()


def setup_of(folder: RunFolder) -> Setup:
    controller, model = (
        file.read_bytes() if file.exists() else None
        for file in (folder.controller_file, folder.model_file)
    )
    return Setup(settings=folder.settings(), controller=controller, model=model)
