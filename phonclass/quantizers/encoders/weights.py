"""Find an encoder's weights, on disk or on Hugging Face, and open them."""

import hashlib
import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from phonclass.errors import PhonclassError
from phonclass.quantizers.encoders.base import Encoder, Identity

_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]


def open_encoder(
    name: str, device: str | None, depth: int | None = None, expected: Identity | None = None
) -> tuple[Encoder, Identity]:
    """The layers up to `depth`, or all. With `expected`, other weights than those are refused."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise PhonclassError(
            "The pretrained quantizer needs torch and transformers. In the folder that you "
            'installed phonclass from, run: pip install ".[pretrained]"'
        )
    from phonclass.quantizers.encoders.wav2vec2 import Wav2Vec2

    local = Path(name).is_dir()
    folder = Path(name).resolve() if local else _fetch(name, expected and expected.revision)
    where = (str(folder), "") if local else (name, folder.name)
    identity = Identity(*where, _digest(folder, name))
    if expected and identity.digest != expected.digest:
        raise PhonclassError(
            f"The weights of {name} are not those that the model was trained on. Name the "
            "right ones with --encoder, or train the model again."
        )
    return Wav2Vec2(folder, name, device, depth), identity


def _fetch(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(offline: bool) -> Path:
        options: dict[str, Any] = {"allow_patterns": _FILES, "local_files_only": offline}
        return Path(snapshot_download(name, revision=revision or None, **options))

    try:
        try:
            if any((folder := snapshot(offline=True)).glob("model*.safetensors")):
                return folder
        except FileNotFoundError:
            pass
        logging.getLogger("phonclass").warning(
            f"Downloading the encoder {name} from huggingface.co: a few hundred MB, once. "
            "No audio leaves this computer."
        )
        return snapshot(offline=False)
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        raise PhonclassError(
            f"The encoder {name} is not a folder, and cannot be downloaded "
            f"({str(error).strip().splitlines()[0][:200]}). Check the name and the connection, "
            "or give a folder with --encoder."
        ) from None


def _digest(folder: Path, name: str) -> str:
    if not (files := sorted(folder.glob("model*.safetensors"))):
        raise PhonclassError(
            f"The encoder {name} has no model.safetensors. Other weight files can run code when "
            "loaded, so they are not used. Choose another encoder, or convert this one."
        )
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "+".join(digests)
