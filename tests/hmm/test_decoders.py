"""The decoders against enumeration of every segmentation."""

import itertools
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import lognorm

from phonclass.hmm import segmenting
from phonclass.hmm.boundaries import RADIUS, expected_edges
from phonclass.hmm.paths import Path, log_tables
from phonclass.hmm.segmenting import Segmenter, SegmentWeights
from phonclass.hmm.spans import SpanScorer, in_context
from tests.oracles import best_state_path, cuttings, path_probabilities, random_bank, sharp_bank


def length_probability(hmm, length):
    silent = hmm._replace(emission=np.ones((len(hmm.start), 1)))
    return sum(path_probabilities(silent, np.zeros(length, int), ending=True))


@pytest.mark.parametrize("whole", [False, True])
def test_span_scores_equal_a_sum_over_paths(whole):
    rng = np.random.default_rng(0)
    bank, symbols = random_bank(rng, (1, 3, 2), 4), rng.integers(4, size=9)
    spans = np.array([[0, 1], [1, 6], [4, 9], [2, 4]])
    expected = [
        [
            sum(path_probabilities(hmm, symbols[start:end], whole))
            / (length_probability(hmm, end - start) if whole else 1)
            for hmm in bank.hmms
        ]
        for start, end in spans
    ]
    assert_allclose(SpanScorer(bank, whole=whole)(symbols, spans), np.log(expected), atol=1e-9)


def test_context_equals_a_sum_over_phone_strings():
    rng = np.random.default_rng(0)
    scores, affinity = rng.normal(size=(5, 3)), rng.uniform(0.1, 3, (3, 3))
    touching = np.array([False, True, True, False, True])
    expected = np.zeros((5, 3))
    for string in itertools.product(range(3), repeat=5):
        links = [affinity[string[i - 1], string[i]] for i in np.flatnonzero(touching)]
        expected[range(5), string] += np.exp(scores[range(5), string].sum()) * np.prod(links)
    assert_allclose(in_context(scores, touching, affinity), expected / expected[0].sum())


@pytest.mark.parametrize("longest", [1, 2, 20])
@pytest.mark.parametrize("seed", range(8))
def test_segmenting_finds_the_best_of_all_segmentations(seed, longest, monkeypatch):
    monkeypatch.setattr(segmenting, "_RECORDS_AT_ONCE", 3 + 3 * seed)
    rng = np.random.default_rng(seed)
    bank, symbols = random_bank(rng, (2, 1, 3), 4), rng.integers(4, size=6)
    weights = SegmentWeights(rng.uniform(0, 2), seed % 4 / 2, rng.normal(), rng.uniform(0, 0.3))
    shares = np.log(bank.priors * np.exp(bank.durations[:, 0]))
    acoustic = best_state_path(bank, symbols)

    @cache
    def bonus(phone, length):
        mean, spread = bank.durations[phone]
        explicit = lognorm.logpdf(length, spread, scale=np.exp(mean))
        implied = np.log(length_probability(bank.hmms[phone], length))
        return weights.duration * explicit - min(weights.duration, 1) * implied

    def score(path):
        phones, spans = path
        chances = [bank.priors[phones[0]], *(bank.bigram[p] for p in itertools.pairwise(phones))]
        return weights.bigram * np.log(chances).sum() + sum(
            acoustic(phone, start, end)
            + bonus(phone, min(end - start, longest))
            + weights.penalty
            + weights.frequency * (end - start) * (shares[phone] - shares.mean())
            for phone, (start, end) in zip(phones, spans, strict=True)
        )

    every = (
        (phones, spans)
        for parts in range(1, 7)
        for spans in cuttings(6, parts)
        for phones in itertools.product(range(3), repeat=parts)
    )
    found = Segmenter(bank, log_tables(bank), weights, longest)(symbols)
    assert score(found) == pytest.approx(max(map(score, every)))


def test_long_inputs_are_segmented_exactly():
    rng = np.random.default_rng(0)
    bank = sharp_bank()
    spoken = np.cumsum(rng.integers(1, 10, 20_000)) % 10
    lengths = rng.integers(3, 9, len(spoken))
    symbols, tables = np.repeat(spoken, lengths), log_tables(bank)
    segmented = Segmenter(bank, tables, SegmentWeights())(symbols)
    assert (np.repeat(segmented.units, np.diff(segmented.spans)[:, 0]) == symbols).all()


@pytest.mark.parametrize("seed", range(3))
def test_searching_in_stretches_finds_the_same_path(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    bank = random_bank(rng, [2, 3, 3, 1, 2], 6)
    segmenter = Segmenter(bank, log_tables(bank), SegmentWeights(1, 1, 1))
    whole = segmenter(symbols := rng.integers(6, size=9000))
    monkeypatch.setattr(segmenting, "_STRETCH", 701)
    assert all(map(np.array_equal, segmenter(symbols), whole))


@pytest.mark.parametrize("seed", range(4))
def test_boundaries_are_the_mean_over_all_nearby_placings(seed):
    rng = np.random.default_rng(seed)
    bank, symbols = random_bank(rng, (2, 1, 2), 4), rng.integers(4, size=10)
    path, acoustic = (
        Path(np.arange(3), np.array([[0, 2], [2, 8], [8, 10]])),
        best_state_path(bank, symbols),
    )
    placings = [spans for spans in cuttings(10, 3) if abs(spans - path.spans).max() <= RADIUS]
    weights = [
        np.prod(
            [
                np.exp(0.3 * acoustic(phone, start, end))
                * lognorm.pdf(end - start, spread, scale=np.exp(mean)) ** 0.5
                for phone, ((start, end), (mean, spread)) in enumerate(
                    zip(spans, bank.durations, strict=True)
                )
            ]
        )
        for spans in placings
    ]
    expected = np.average(placings, axis=0, weights=weights)
    assert_allclose(
        expected_edges(bank, log_tables(bank), symbols, path, 0.3, 0.5), [0, *expected[:, 1]]
    )
