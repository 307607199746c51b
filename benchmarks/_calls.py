"""`_calls.py COMMAND MODEL CORPUS RECORDING QUANTIZER`: print the seconds that the Python call
behind a command takes, once imports and kernels are loaded and the model is open.
"""

import sys
import tempfile
import time
from pathlib import Path

import phonclass
from phonclass import plotting
from phonclass.io import find_recordings, read_annotation, read_phones
from phonclass.io.corpus.survey import survey

command, model_path, corpus, recording, quantizer = sys.argv[1:]
model = None if command in ("train", "audit") else phonclass.load(model_path)
if model is not None:
    model.quantize([0.0] * 16_000, 16_000)  # A pretrained encoder is loaded at its first use.


def each(call):
    for found in find_recordings(corpus):
        call(found, *phonclass.read_audio(found.path))


def track() -> None:
    samples, rate = phonclass.read_audio(recording)
    blocks = (samples[at : at + 20 * rate] for at in range(0, len(samples), 20 * rate))
    for _ in model.stream(rate, live=False).run(blocks):
        pass


def plot() -> None:
    with tempfile.TemporaryDirectory() as folder:
        figure = phonclass.plot(model, *phonclass.read_audio(recording))
        plotting.save_figure(figure, Path(folder, "figure.png"))


def apply() -> None:
    with tempfile.TemporaryDirectory() as folder:
        phonclass.apply_corrections(f"{corpus}.csv", folder)


call = {
    "update": lambda: phonclass.train(corpus, start=model),
    "builtin": lambda: phonclass.align_corpus("builtin", corpus),
    "apply": apply,
    "train": lambda: phonclass.train(corpus, quantizer=quantizer),
    "audit": lambda: phonclass.audit(corpus, quantizer=quantizer),
    "inspect": lambda: survey(corpus),
    "evaluate": lambda: phonclass.evaluate(model, corpus),
    "classify": lambda: each(
        lambda x, *audio: model.classify(*audio, read_annotation(x).intervals)
    ),
    "segment": lambda: each(lambda _, *audio: model.segment(*audio)),
    "align": lambda: each(lambda x, *audio: model.align(*audio, read_phones(x))),
    "quantize": lambda: model.quantize(*phonclass.read_audio(recording)),
    "track": track,
    "plot": plot,
}[command]

# A short call is made twice, so that the second finds everything loaded.
for _ in range(2):
    began = time.perf_counter()
    call()
    if (seconds := time.perf_counter() - began) > 3:
        break
print(seconds)
