"""The decoders against enumeration of every segmentation."""

import itertools
from functools import cache

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.stats import lognorm

from phonclass import PhonclassError
from phonclass.hmm import aligning, segmenting
from phonclass.hmm.boundaries import RADIUS, expected_edges
from phonclass.hmm.paths import Path, log_tables
from phonclass.hmm.segmenting import Segmenter, SegmentWeights
from phonclass.hmm.spans import SpanScorer, in_context
from tests.oracles import path_probabilities, random_bank


def cuttings(steps, parts):
    for cuts in itertools.combinations(range(1, steps), parts - 1):
        yield list(itertools.pairwise([0, *cuts, steps]))


def best_state_path(bank, symbols):
    return cache(
        lambda phone, start, end: np.log(
            max(path_probabilities(bank.hmms[phone], symbols[start:end], ending=True))
        )
    )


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


@pytest.mark.parametrize("pause", [None, 2])
@pytest.mark.parametrize("seed", range(12))
def test_aligning_finds_the_best_of_all_alignments(seed, pause, monkeypatch):
    monkeypatch.setattr(aligning, "_RECORDS_AT_ONCE", 1 + seed)
    rng = np.random.default_rng(seed)
    bank, symbols = random_bank(rng, (2, 3, 1), 4), rng.integers(4, size=7)
    phones = rng.integers(2, size=3)
    acoustic = best_state_path(bank, symbols)

    def score(path):
        return sum(
            acoustic(2, *span) - 0.3 if unit < 0 else acoustic(phones[unit], *span)
            for unit, span in zip(*path, strict=True)
        )

    slots = itertools.product([[], [-1]] if pause else [[]], repeat=4)
    strings = [[*a, 0, *b, 1, *c, 2, *d] for a, b, c, d in slots]
    every = ((units, spans) for units in strings for spans in cuttings(7, len(units)))
    found = aligning.align(log_tables(bank), symbols, phones, pause, 0.3)
    assert found.units.tolist() in strings
    assert score(found) == pytest.approx(max(map(score, every)))


@pytest.mark.parametrize("seed", range(4))
def test_a_long_string_gets_the_best_path_of_its_phones_joined_into_one_hmm(seed):
    rng = np.random.default_rng(seed)
    bank, symbols = random_bank(rng, (2, 11, 1, 3), 4), rng.integers(4, size=150)
    phones = np.cumsum(rng.integers(1, 4, 27)) % 4
    hmms = [bank.hmms[phone] for phone in phones]
    edges = np.cumsum([0, *(len(hmm.start) for hmm in hmms), 1])
    own = [slice(*ends) for ends in itertools.pairwise(edges)]
    moves = np.zeros((edges[-1], edges[-1]))
    for place, hmm in enumerate(hmms):
        following = hmms[place + 1].start if place + 1 < len(hmms) else 1
        moves[own[place], own[place]] = hmm.transition * (1 - hmm.exit[:, None])
        moves[own[place], own[place + 1]] = np.outer(hmm.exit, following)
    moves[-1, -1] = 1
    joined = CategoricalHMM(edges[-1])
    joined.startprob_ = np.pad(hmms[0].start, (0, edges[-1] - edges[1]))
    # A last state, with a symbol of its own, makes the path leave the last phone.
    joined.emissionprob_ = block_diag(np.vstack([hmm.emission for hmm in hmms]), 1)
    joined.transmat_ = moves
    states = joined.predict(np.append(symbols, 4)[:, None])[:-1]
    found = aligning.align(log_tables(bank), symbols, phones)
    places = np.repeat(found.units, np.diff(found.spans)[:, 0])
    assert places.tolist() == (np.searchsorted(edges, states, side="right") - 1).tolist()


def sharp_bank():
    bank = random_bank(np.random.default_rng(0), (2,) * 10, 10)
    for phone, hmm in enumerate(bank.hmms):
        hmm.emission[:] = 1e-4 + (1 - 1e-3) * np.eye(10)[phone]
    return bank


def test_long_inputs_are_decoded_exactly_through_a_narrow_window():
    rng = np.random.default_rng(0)
    bank = sharp_bank()
    spoken = np.cumsum(rng.integers(1, 10, 20_000)) % 10
    lengths = rng.integers(3, 9, len(spoken))
    symbols, tables = np.repeat(spoken, lengths), log_tables(bank)
    aligned = aligning.align(tables, symbols, spoken[spoken > 0], 0, window=24)
    assert (aligned.spans[:, 1] == np.cumsum(lengths)).all()
    assert ((aligned.units < 0) == (spoken == 0)).all()
    segmented = Segmenter(bank, tables, SegmentWeights())(symbols)
    assert (np.repeat(segmented.units, np.diff(segmented.spans)[:, 0]) == symbols).all()


@pytest.mark.parametrize("count", [3, 150, 200])
def test_the_window_reaches_the_end_of_a_string_that_does_not_match(count):
    path = aligning.align(
        log_tables(sharp_bank()), np.ones(200, int), np.arange(count) % 3 + 1, 0, window=8
    )
    assert path.units[path.units >= 0].tolist() == list(range(count))


def test_more_phones_than_steps_is_an_error():
    with pytest.raises(PhonclassError, match="3 phones"):
        aligning.align(log_tables(sharp_bank()), np.ones(2, int), np.arange(3))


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
