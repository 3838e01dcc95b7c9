"""Find a model's file in the user's folder or on Hugging Face, and check its hash."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from models.catalogue import Model, ModelFile
from models.errors import DownloadFailure, UserError

HUB_TIMEOUT = 5.0


@dataclass(frozen=True)
class Folders:
    own: Path | None
    """The user's model files. Read before the hub, and never written to."""
    cache: Path
    """Downloads and prepared graphs."""


def find(model: Model, folders: Folders) -> tuple[ModelFile, Path] | None:
    """The model's file if it is on this machine already, unchecked."""
    if folders.own and not folders.own.is_dir():
        raise UserError(f"The model folder {folders.own} does not exist. Check --models or DOORSIGHT_MODELS.")
    places = [(file, file.path) for file in model.files if file.path]
    if folders.own:
        places += [(file, folders.own / file.name) for file in model.files]
    places += [(file, _downloaded(file, folders)) for file in model.files]
    return next(((file, path) for file, path in places if path.is_file()), None)


def fetch(model: Model, folders: Folders) -> tuple[ModelFile, Path]:
    """The model's file, downloaded if need be, and known to have its pinned hash."""
    file, path = find(model, folders) or (model.files[0], _download(model.files[0], folders.cache))
    if sha256(path) == file.sha256:
        return file, path
    fix = "Replace the file."
    if path == _downloaded(file, folders) and not file.path and path.parent != folders.own:
        path.unlink(missing_ok=True)
        fix = "It has been deleted: run this again to download it afresh."
    raise UserError(f"{path} is not the pinned {model.id} model: its SHA-256 should be {file.sha256}. {fix}")


def _downloaded(file: ModelFile, folders: Folders) -> Path:
    return folders.cache / (file.subfolder or "") / file.name


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the file and its permissions.") from error
    return digest.hexdigest()


def _download(file: ModelFile, cache: Path) -> Path:
    import huggingface_hub as hub

    assert file.repository, "a model's first file is on the hub, or was found in a folder"
    url = hub.hf_hub_url(file.repository, file.name, subfolder=file.subfolder, revision=file.revision)
    try:
        # The download itself retries for minutes, so first ask once whether the hub answers at all.
        hub.get_hf_file_metadata(url, timeout=HUB_TIMEOUT)
        path = hub.hf_hub_download(
            file.repository, file.name, subfolder=file.subfolder, revision=file.revision, local_dir=cache
        )
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        raise DownloadFailure(
            f"Cannot download {file.name} from Hugging Face ({file.repository}: {type(error).__name__}). "
            "Put the file in a folder and name that with --models or DOORSIGHT_MODELS. "
            "In a checkout, `make demo-offline` runs the demo without the hub."
        ) from error
    return Path(path)
