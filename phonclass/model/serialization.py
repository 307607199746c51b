"""Named tuples as JSON wants them."""

from typing import Any


def to_json(value: Any) -> Any:
    """Named tuples become dictionaries, also inside each other and inside lists."""
    if hasattr(value, "_asdict"):
        return {name: to_json(field) for name, field in value._asdict().items()}
    return [to_json(each) for each in value] if isinstance(value, list) else value
