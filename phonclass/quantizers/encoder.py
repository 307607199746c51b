"""A pretrained speech encoder: finding its weights, and running its first layers.

torch is imported only when an encoder is first run.
"""

import hashlib
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.quantizers.affine import Frames
from phonclass.timing import Samples

#: Frame j is centred on sample `HOP * j + HOP / 2`.
HOP = 320
_FIELD = 400
_FAMILIES = ("wav2vec2", "hubert", "wavlm")
_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]


class Identity(NamedTuple):
    """Which weights a model was trained on."""

    name: str  #: on Hugging Face, or a folder
    revision: str  #: the commit; empty for a folder
    digest: str  #: SHA-256 of the weights


class Encoder:
    """The layers up to `depth`, or all. With `expected`, other weights than those are refused."""

    def __init__(
        self,
        name: str,
        device: str | None,
        depth: int | None = None,
        expected: Identity | None = None,
    ) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise PhonclassError(
                "The pretrained quantizer needs torch and transformers. In the folder that you "
                'installed phonclass from, run: pip install ".[pretrained]"'
            )
        import torch

        local = Path(name).is_dir()
        folder = Path(name).resolve() if local else _fetch(name, expected and expected.revision)
        where = (str(folder), "") if local else (name, folder.name)
        self.identity = Identity(*where, _digest(folder, name))
        if expected and self.identity.digest != expected.digest:
            raise PhonclassError(
                f"The weights of {name} are not those that the model was trained on. Name the "
                "right ones with --encoder, or train the model again."
            )
        self._model, self._normalizes = _load(folder, name, device, depth)
        self.width: int = self._model.config.hidden_size
        self._usual_threads: int = torch.get_num_threads()
        self._local = threading.local()
        for layer in self._model.encoder.layers:
            layer.register_forward_hook(self._keep)

    @property
    def depth(self) -> int:
        return len(self._model.encoder.layers)

    def truncate(self, depth: int) -> None:
        del self._model.encoder.layers[depth:]

    def __call__(self, samples: Samples) -> Frames:
        """(layers, frames, width) each layer's output: a frame for every `HOP` samples begun."""
        import torch

        centred = samples - samples.mean()
        # An encoder that was trained on raw samples still expects those of speech at a usual gain.
        centred *= (1.0 if self._normalizes else 0.06) / (centred.std() + 1e-5)
        margin = (_FIELD - HOP) // 2
        padded = np.pad(
            centred, (margin, margin + max(-len(samples) % HOP, 2 * HOP - len(samples)))
        )
        outputs: list[Any] = []
        self._local.outputs = outputs
        with _one_torch_thread(self._usual_threads), torch.inference_mode():
            self._model(torch.from_numpy(padded)[None].to(self._model.device))
            layers: Frames = torch.cat(outputs).float().cpu().numpy()
        outputs.clear()
        return layers[:, : -(-len(samples) // HOP)]

    def _keep(self, layer: Any, inputs: Any, output: Any) -> None:
        self._local.outputs.append(output[0] if isinstance(output, tuple) else output)


@contextmanager
def _one_torch_thread(usual: int) -> Iterator[None]:
    """The jobs share out the cores, and results do not depend on them."""
    import torch

    torch.get_num_threads()  # Else a new thread takes another's setting at its first operation.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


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


def _load(folder: Path, name: str, device: str | None, depth: int | None) -> tuple[Any, bool]:
    """The model, and whether it was trained on samples of unit variance."""
    import torch
    import transformers

    from phonclass.quantizers.convolutions import Convolutions

    transformers.logging.set_verbosity_error()  # Leaving out the head and some layers is meant.
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        if json.loads((folder / "config.json").read_bytes()).get("model_type") not in _FAMILIES:
            raise ValueError("it is not a wav2vec 2.0, HuBERT or WavLM model")
        config = transformers.AutoConfig.from_pretrained(folder, **safely)
        if np.prod(config.conv_stride) != HOP:
            raise ValueError("its frames are not 20 ms apart")
        if depth is not None and not 1 <= depth <= config.num_hidden_layers:
            raise ValueError(f"it has layers 1 to {config.num_hidden_layers}, and no layer {depth}")
        config.num_hidden_layers = depth or config.num_hidden_layers
        model, report = transformers.AutoModel.from_pretrained(
            folder, config=config, use_safetensors=True, output_loading_info=True, **safely
        )
        if missing := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
            raise ValueError(f"it lacks the weights {missing[0]}")
        preprocessor = folder / "preprocessor_config.json"
        settings = json.loads(preprocessor.read_bytes()) if preprocessor.exists() else {}
    except Exception as error:  # transformers and safetensors have no common root of errors.
        raise PhonclassError(f"The encoder {name} cannot be used: {error}.") from None
    try:
        target = torch.device(device or _best_device())
        # Half precision costs no accuracy, but is quicker only with instructions for it.
        quick = target.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        model = model.to(target, torch.bfloat16 if quick else torch.float32).eval()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0][:200]
        raise PhonclassError(f"torch cannot use the device {device} ({cause}). Try cpu.") from None
    model.feature_extractor.forward = Convolutions(model.feature_extractor.conv_layers)
    return model, bool(settings.get("do_normalize", True))


def _best_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
