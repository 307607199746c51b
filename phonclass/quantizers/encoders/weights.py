"""Find an encoder's weights, on disk or on Hugging Face, and open them."""

import hashlib
import json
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
    local = Path(name).is_dir()
    folder = Path(name).resolve() if local else _fetch(name, expected and expected.revision)
    where = (str(folder), "") if local else (name, folder.name)
    identity = Identity(*where, _digest(folder, name))
    if expected and identity.digest != expected.digest:
        raise PhonclassError(
            f"The weights of {name} are not those that the model was trained on. Name the "
            "right ones with --encoder, or train the model again."
        )
    try:
        return _load(folder, device, depth), identity
    except PhonclassError:
        raise
    except Exception as error:  # torch, transformers and safetensors have no common root of errors.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise PhonclassError(f"The encoder {name} cannot be used: {cause}.") from None


def _load(folder: Path, device: str | None, depth: int | None) -> Encoder:
    config = json.loads((folder / "config.json").read_bytes())
    if (family := config.get("model_type")) not in ("whisper", "wav2vec2", "hubert", "wavlm"):
        raise ValueError("it is not a Whisper, wav2vec 2.0, HuBERT or WavLM model")
    layers = config["encoder_layers" if family == "whisper" else "num_hidden_layers"]
    if depth is not None and not 1 <= depth <= layers:
        raise ValueError(f"it has layers 1 to {layers}, and no layer {depth}")
    if family == "whisper":
        from phonclass.quantizers.encoders.whisper import Whisper

        return Whisper(folder, config, device, depth or layers)
    from phonclass.quantizers.encoders.wav2vec2 import Wav2Vec2

    return Wav2Vec2(folder, device, depth or layers)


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
            f"Downloading the encoder {name} from huggingface.co: hundreds of MB, once. "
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
            "loaded, so they are not used. If you trust its source, convert it with\n"
            '  python -c "import sys, transformers; transformers.AutoModel.from_pretrained('
            f'sys.argv[1]).save_pretrained(sys.argv[2])" "{name}" converted\n'
            "Copy any preprocessor_config.json there too. Then give --encoder converted."
        )
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "+".join(digests)
