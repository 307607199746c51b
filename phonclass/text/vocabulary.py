"""Which words of a corpus have no pronunciation, before any work is done."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from phonclass.text.lexicon import Lexicon, unknown_words


def describe_words(texts: Iterable[str], lexicon: Lexicon) -> dict[str, Any]:
    """As values that are fit for JSON."""
    words = [word for text in texts for word in lexicon.words(text, {})]
    phones = Counter(phone for word in words for each in word.variants[:1] for phone in each.phones)
    return {
        "count": len(words),
        "unknown": dict(unknown_words(words).most_common()),
        "phones": dict(sorted(phones.items())),
    }
