"""What a model remembers of its training. None of it affects an answer, and it holds no path."""

from typing import NamedTuple

from phonclass.timing import FEW_TOKENS


class PhoneRecord(NamedTuple):
    phone: str
    tokens: int
    steps: int
    iterations: int  #: of Baum–Welch; 0 if the model was counted only
    converged: bool
    held_out: int  #: how many of its intervals were judged by a model that had not seen them
    right: int  #: and how many of those were right


class TrainingRecord(NamedTuple):
    settings: dict[str, str | int | float]
    recordings: int
    seconds: float
    phones: list[PhoneRecord]
    #: "speaker", "file" or "stretch": what was held out. Empty if there was too little for that.
    held_out_by: str
    #: Digests of the recordings, so that `evaluate` can tell when it is given one of them.
    fingerprints: list[str]
    #: How many of the recordings had only a transcript, and were aligned first.
    transcribed: int = 0

    @property
    def held_out(self) -> int:
        return sum(phone.held_out for phone in self.phones)

    @property
    def accuracy(self) -> float | None:
        """The share of held-out intervals that were right."""
        return sum(phone.right for phone in self.phones) / self.held_out if self.held_out else None

    @property
    def scarce(self) -> list[PhoneRecord]:
        return [each for each in self.phones if each.phone and each.tokens < FEW_TOKENS]

    def weakest(self, count: int) -> list[PhoneRecord]:
        """The phones with the most doubtful held-out recall, among those with data enough."""
        judged = [p for p in self.phones if p.tokens >= FEW_TOKENS and p.right < p.held_out]
        return sorted(judged, key=lambda p: (p.right + 1) / (p.held_out + 2))[:count]
