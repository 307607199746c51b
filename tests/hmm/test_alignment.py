"""The search over a graph, against enumeration of every path and against hmmlearn."""

import itertools

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from scipy.linalg import block_diag

from phonclass.hmm import alignment
from phonclass.hmm.alignment import Costs, Search
from phonclass.hmm.anchors import anchored_band, feasible_band, whole_band
from phonclass.hmm.fit import losses
from phonclass.hmm.graph import ANY_SPEECH, OTHER_SOUND, Graph, Variant
from phonclass.hmm.paths import Path, log_tables
from tests.oracles import best_state_path, cuttings, random_bank, sharp_bank

FORCED = Costs()


def search(bank, symbols, graph, costs=FORCED, pause=-1, band=None, beam=np.inf):
    tables, band = log_tables(bank), whole_band(graph, len(symbols)) if band is None else band
    settings = Search(costs, pause, np.full(len(bank.phones), np.inf), beam)
    return alignment.align(lambda a, b: (tables, symbols[a:b]), band, graph, settings)


def readings(words, costs, pause, room, gate=0):
    """Every way on from a gate in `room` units or fewer: its phones, and what it costs."""
    if gate == len(words):
        yield (), 0
    at_an_end = gate in (0, len(words))
    steps = [((OTHER_SOUND,), costs.other_sound / (1 + at_an_end), gate)]
    steps += [((pause,), 0.3 * (not at_an_end), gate)] * (pause is not None)
    steps += [(tuple(x.phones), x.cost, gate + 1) for own in words[gate : gate + 1] for x in own]
    for end in range(gate + 1, len(words) + 1):
        omitted = sum(min(len(x.phones) for x in own) for own in words[gate:end])
        steps.append(((), costs.omission + costs.omitted_phone * omitted, end))
    for phones, cost, after in steps:
        if len(phones) <= room and cost < 1e8:
            for rest, more in readings(words, costs, pause, room - len(phones), after):
                yield phones + rest, cost + more


@pytest.mark.parametrize("pause", [None, 2])
@pytest.mark.parametrize("seed", range(15))
def test_the_search_finds_the_best_of_all_paths(seed, pause, monkeypatch):
    monkeypatch.setattr(alignment, "_RECORDS_AT_ONCE", seed)
    monkeypatch.setattr(alignment, "_STEPS_AT_ONCE", 1 + seed % 7)
    rng = np.random.default_rng(seed)
    bank, symbols = random_bank(rng, (2, 3, 1), 4), rng.integers(4, size=6)
    words = [
        [
            Variant(rng.choice([0, 0, 1, 1, ANY_SPEECH], rng.integers(1, 3)).tolist(), rng.random())
            for _ in range(rng.integers(1, 3))
        ]
        for _ in range(3)
    ]
    costs = Costs(*rng.uniform(0.1, [3, 3, 2, 2, 1])) if seed % 3 else FORCED
    emissions = np.log(np.vstack([hmm.emission for hmm in bank.hmms]))[:, symbols]
    top, acoustic = emissions.max(axis=0), best_state_path(bank, symbols)
    other = np.maximum(-costs.other_step, emissions[-1] - top - 0.3 if pause else -np.inf * top**0)

    def fit(phone, start, end):
        if phone >= 0:
            return acoustic(phone, start, end) - top[start:end].sum()
        return (
            other[start:end].sum()
            if phone == OTHER_SOUND
            else costs.any_speech_step * (start - end)
        )

    cheapest = {}
    for phones, cost in readings(words, costs, pause, len(symbols)):
        cheapest[phones] = min(cost, cheapest.get(phones, np.inf))

    def score(phones, spans):
        return sum(fit(x, *span) for x, span in zip(phones, spans, strict=True)) - cheapest[phones]

    graph = Graph.of(words, pause, 0.3, free_ends=True)
    arcs, spans = search(bank, symbols, graph, costs, pause or -1)
    best = max(score(x, own) for x in cheapest if x for own in cuttings(6, len(x)))
    phones = tuple(graph.phones[arcs].tolist())
    assert score(phones, spans.tolist()) == pytest.approx(best)
    tables = log_tables(bank)
    lost = losses(lambda a, b: (tables, symbols[a:b]), Path(graph.phones[arcs], spans))
    own = (fit(x, *span) for x, span in zip(phones, spans.tolist(), strict=True) if x >= 0)
    assert lost.sum() == pytest.approx(-sum(own))


@pytest.mark.parametrize("seed", range(4))
def test_a_long_string_gets_the_best_path_of_its_phones_joined_into_one_hmm(seed):
    rng = np.random.default_rng(seed)
    bank, symbols = random_bank(rng, (2, 11, 1, 3), 150), rng.permutation(150)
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
    states = joined.predict(np.append(symbols, 150)[:, None])[:-1]
    graph = Graph.of([[Variant([phone])] for phone in phones], None, 0)
    found = search(bank, symbols, graph)
    places = np.repeat(graph.places[found.units, 0], np.diff(found.spans)[:, 0])
    assert places.tolist() == (np.searchsorted(edges, states, side="right") - 1).tolist()


@pytest.mark.parametrize("guide", ["anchors", "beam"])
def test_a_long_input_is_aligned_exactly_within_a_narrow_band(guide):
    rng, bank = np.random.default_rng(0), sharp_bank()
    spoken = np.cumsum(rng.integers(1, 10, 20_000)) % 10
    ends = np.cumsum(lengths := rng.integers(3, 9, len(spoken)))
    symbols = np.repeat(spoken, lengths)
    graph = Graph.of([[Variant([phone])] for phone in spoken[spoken > 0]], 0, 0)
    if guide == "anchors":
        heard = np.where(rng.random(len(spoken)) < 0.3, rng.integers(10, size=len(spoken)), spoken)
        band = anchored_band(graph, Path(heard, np.column_stack([ends - lengths, ends])), 0)
        assert np.diff(band).mean() < 100
        found = search(bank, symbols, graph, band=band)
    else:
        found = search(bank, symbols, graph, band=feasible_band(graph, len(symbols)), beam=50)
    assert (np.repeat(graph.phones[found.units], np.diff(found.spans)[:, 0]) == symbols).all()


@pytest.mark.parametrize("count", [3, 150, 200])
def test_a_beam_reaches_the_end_of_a_string_that_does_not_match(count):
    graph = Graph.of([[Variant([1 + x % 3])] for x in range(count)], 0, 0)
    found = search(
        sharp_bank(), np.ones(200, int), graph, band=feasible_band(graph, 200), beam=5000
    )
    assert [x for x in graph.places[found.units, 0] if x >= 0] == list(range(count))
