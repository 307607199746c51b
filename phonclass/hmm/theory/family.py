"""A finite bank from a countable family of models (Theorem 3)."""

from collections.abc import Iterable
from itertools import islice

from phonclass.errors import MAX_PHONES, PhonclassError
from phonclass.hmm.bank import Bank
from phonclass.hmm.theory.sampling import AnyHMM, check_count, checked_hmm


def truncate(family: Iterable[tuple[AnyHMM, float]], count: int) -> Bank:
    """The bank of the first `count` (model, prior) pairs, which are named "1", "2" and so on.

    The family may be endless. The priors are renormalized, which leaves equation 32 as it is:
    `Tracker(bank, priors=bank.priors)` gives the truncated posteriors.
    """
    check_count("models", count, 1)
    if count > MAX_PHONES:
        raise PhonclassError(f"A bank holds at most {MAX_PHONES:,} models, not {count:,}.")
    members = list(islice(family, count))
    if len(members) < count:
        raise PhonclassError(f"The family ends after {len(members)} models, short of {count}.")
    if not all(isinstance(member, tuple | list) and len(member) == 2 for member in members):
        raise PhonclassError("A family must give pairs of a model and its prior.")
    hmms = {str(number): checked_hmm(model) for number, (model, _) in enumerate(members, 1)}
    return Bank.of(hmms, [prior for _, prior in members])
