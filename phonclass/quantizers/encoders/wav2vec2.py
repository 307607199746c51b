"""The encoders of the wav2vec 2.0 family: that one, HuBERT and WavLM."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from phonclass.quantizers.affine import Frames
from phonclass.quantizers.encoders.devices import inference, placement
from phonclass.timing import Samples

_FIELD = 400


class Wav2Vec2:
    hop, window, overlap = 320, 700, 100

    def __init__(self, folder: Path, device: str | None, depth: int) -> None:
        with _quiet_transformers():
            model, self._normalizes = _load(folder, depth)
        self._model = model.to(*placement(device)).eval()
        self.width: int = self._model.config.hidden_size
        self.depth = len(self._model.encoder.layers)
        self._usual_threads: int = torch.get_num_threads()
        self._local = threading.local()
        for layer in self._model.encoder.layers:
            layer.register_forward_hook(self._keep)

    def truncate(self, depth: int) -> None:
        del self._model.encoder.layers[depth:]
        self.depth = depth

    def __call__(self, samples: Samples) -> Frames:
        centred = samples - samples.mean()
        # An encoder that was trained on raw samples still expects those of speech at a usual gain.
        centred *= (1.0 if self._normalizes else 0.06) / (centred.std() + 1e-5)
        margin = (_FIELD - self.hop) // 2
        missing = max(-len(samples) % self.hop, 2 * self.hop - len(samples))
        padded = np.pad(centred, (margin, margin + missing))
        outputs: list[Any] = []
        self._local.outputs = outputs
        with inference(self._usual_threads):
            self._model(torch.from_numpy(padded)[None].to(self._model.device, self._model.dtype))
            layers: Frames = torch.cat(outputs).float().cpu().numpy()
        outputs.clear()
        return layers[:, : -(-len(samples) // self.hop)]

    def _keep(self, layer: Any, inputs: Any, output: Any) -> None:
        self._local.outputs.append(output[0] if isinstance(output, tuple) else output)


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """It would report the head and the layers that are left out on purpose."""
    log = transformers.logging
    verbosity, had_bar = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if had_bar:
            log.enable_progress_bar()


def _load(folder: Path, depth: int) -> tuple[Any, bool]:
    """The model, and whether it was trained on samples of unit variance."""
    safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(folder, **safely)
    if np.prod(config.conv_stride) != Wav2Vec2.hop:
        raise ValueError("its frames are not 20 ms apart")
    config.num_hidden_layers = depth
    model, report = transformers.AutoModel.from_pretrained(
        folder, config=config, use_safetensors=True, output_loading_info=True, **safely
    )
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
        raise ValueError(f"it lacks the weights {missing[0]}")
    preprocessor = folder / "preprocessor_config.json"
    settings = json.loads(preprocessor.read_bytes()) if preprocessor.exists() else {}
    return model, bool(settings.get("do_normalize", True))
