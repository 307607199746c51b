"""Build the table of broad sounds that `align builtin` starts from. See README.md."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import _speech
import numpy as np

from phonclass.hmm.gaussians import Passage
from phonclass.hmm.graph import Graph, Variant
from phonclass.model.listening import listen
from phonclass.quantizers.cepstra import STATIC, Cepstra, Voice
from phonclass.runtime.threads import threads
from phonclass.text.lexicon import Lexicon
from phonclass.training.adaptation import FLAT_START, iterate
from phonclass.training.sounds import SILENCE, UNKNOWN, Table, flat_start, nearest_sounds

VOWELS = "i ɪ e ɛ a ɐ ə ɑ ɔ o ʊ u y ɨ ɑ̃"
CONSONANTS = "p t k b d ɡ ʔ ts tʃ dʒ f θ s ʃ x h v ð z ʒ ɣ ʁ m n ɲ ŋ l ʎ r ɾ ɹ j w ʋ"
SOUNDS = ["", *VOWELS.split(), *CONSONANTS.split()]
STEPS_FOR_EACH_VOICE, LONGEST_CLIP, PAUSE_COST, SEED = 12_000, 800, 3.0, 0
#: In nats below the loudest speech.
SILENT = -7.0
OWN_VARIANCES = 0.4
ABOUT = (
    "Means and variances of broad sounds, from model-labelled speech in Debian packages. "
    "corpora/README.md credits the sources, and corpora/build_sounds.py makes this file."
)


def sample(clips: list[_speech.Clip]) -> list[tuple[Cepstra, Graph]]:
    """Two minutes of one voice."""
    lexicon, found = Lexicon(language=clips[0].language), []
    for at in np.random.default_rng(SEED).permutation(len(clips)):
        samples, rate = _speech.samples_of(clips[at])
        cepstra = Cepstra.of(listen([samples], rate, None, keep_frames=True).frames)
        words = [
            [Variant(nearest_sounds(each.phones, SOUNDS).tolist()) for each in word.variants]
            for word in lexicon.words(clips[at].text, {})
        ]
        known = words and all(own and UNKNOWN not in own[0].phones for own in words)
        if known and len(cepstra.values) <= LONGEST_CLIP:
            found.append((cepstra, Graph.of(words, SILENCE, PAUSE_COST, free_ends=True)))
        if sum(len(each.values) for each, _ in found) > STEPS_FOR_EACH_VOICE:
            break
    return found


def build(root: Path) -> Table:
    by_voice = defaultdict(list)
    for clip in _speech.clips(root):
        by_voice[clip.voice].append(clip)
    samples = [sample(own) for own in by_voice.values()]
    every = [[cepstra for cepstra, _ in own] for own in samples]
    usual = Voice(np.zeros(2 * STATIC), np.ones(2 * STATIC))
    for _ in range(4):  # Each voice is drawn towards the mean of all, which is not known at first.
        usual = Voice.mean(voices := [usual.adapted(own) for own in every])
    passages = [
        Passage(voice.adapted([cepstra]).standardized(cepstra), graph)
        for voice, own in zip(voices, samples, strict=True)
        for cepstra, graph in own
    ]
    frames = np.vstack([each.frames for each in passages])
    sonority = np.concatenate([cepstra.values[:, STATIC - 1] for own in every for cepstra in own])
    speech, silence = frames[sonority > SILENT], frames[sonority <= SILENT]
    prior = flat_start(speech, silence, len(SOUNDS))
    gaussians = prior.gaussians
    for number, scale in enumerate(FLAT_START):
        own = OWN_VARIANCES * (number >= len(FLAT_START) - 5)
        (gaussians,) = iterate(prior, gaussians, passages, [scale], own)
        # Silence is told by its level. If it were learned, it would take in every final nasal.
        shared = gaussians.variances[1:].mean(axis=(0, 1))
        gaussians.means[SILENCE] = silence.mean(axis=0)
        gaussians.variances[SILENCE] = shared + OWN_VARIANCES * (silence.var(axis=0) - shared)
    print(f"{len(frames) / 6000:.0f} minutes of {len(voices)} voices")
    return Table(SOUNDS, gaussians, usual)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="where the packages were unpacked")
    default = Path(__file__).parents[1] / "phonclass" / "training" / "sounds.json"
    parser.add_argument("-o", "--output", type=Path, default=default)
    given = parser.parse_args()
    with threads(None):
        fields = {"about": ABOUT} | build(given.root).to_json()
    lines = (f"{json.dumps(x)}: {json.dumps(own, ensure_ascii=False)}" for x, own in fields.items())
    given.output.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
