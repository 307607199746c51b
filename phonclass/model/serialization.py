"""Named tuples to JSON's values and back."""

import math
import types
from typing import Any, get_args, get_origin, get_type_hints


def to_json(value: Any) -> Any:
    """Named tuples become dictionaries, also inside each other and inside lists."""
    if hasattr(value, "_asdict"):
        return {name: to_json(field) for name, field in value._asdict().items()}
    return [to_json(each) for each in value] if isinstance(value, list) else value


def from_json(value: Any, hint: Any) -> Any:
    """The way back from `to_json`, which checks each value against its annotation."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hasattr(hint, "_fields"):
        return hint(
            **{name: from_json(value[name], of) for name, of in get_type_hints(hint).items()}
        )
    if origin is tuple:
        return tuple(from_json(each, of) for each, of in zip(value, arguments, strict=True))
    if origin is list and isinstance(value, list):
        return [from_json(each, arguments[0]) for each in value]
    if origin is dict:
        return {name: from_json(each, arguments[1]) for name, each in value.items()}
    allowed = arguments if origin is types.UnionType else (hint,)
    if type(value) is int and int not in allowed:
        value = float(value)
    if type(value) not in allowed or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{value!r} is not of the type {hint}")
    return value
