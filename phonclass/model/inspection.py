"""What a model holds, as values that are fit for JSON."""

from math import isfinite
from typing import Any

from phonclass.hmm.theory.separability import separability
from phonclass.model.model import Model

_HARDEST_PAIRS = 10


def describe_model(model: Model) -> dict[str, Any]:
    quantizer, record = model.quantizer, model.record
    states = {phone: len(model.bank[phone].start) for phone in model.phones}
    theory = separability(model.bank)

    def milliseconds(steps: float) -> float | None:
        return 1000 * steps * quantizer.grid.step if isfinite(steps) else None

    pairs = [
        {
            "phone": pair.phone,
            "rival": pair.rival,
            "nats_per_step": pair.rate.value,
            "standard_error": pair.rate.standard_error,
            "ms": milliseconds(pair.steps),
            "reverse_ms": milliseconds(pair.reverse_steps),
        }
        for pair in theory.pairs[:_HARDEST_PAIRS]
    ]
    return {
        "quantizer": {
            "name": quantizer.name,
            "symbols": quantizer.n_symbols,
            "rate": quantizer.rate,
            "step": quantizer.grid.step,
            "lookahead": quantizer.lookahead if isfinite(quantizer.lookahead) else None,
            "settings": quantizer.to_arrays()[0],
        },
        "settings": record.settings,
        "recordings": record.recordings,
        "seconds": record.seconds,
        "held_out_by": record.held_out_by or None,
        "held_out_accuracy": record.accuracy,
        "pause": model.decoder.pause,
        "phones": [each._asdict() | {"states": states.get(each.phone)} for each in record.phones],
        "theory": theory._asdict() | {"holds": theory.holds, "pairs": pairs},
    }
