"""The model file: a zip archive of `model.json` and NumPy arrays. Nothing in it is ever run."""

import io
import json
import math
import types
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from phonclass import __version__
from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank, PhoneHMM
from phonclass.model.calibration import Calibration
from phonclass.model.decoder import Decoder
from phonclass.model.model import Model
from phonclass.model.record import TrainingRecord
from phonclass.model.serialization import to_json
from phonclass.quantizers import quantizer_class

FORMAT = "phonclass model"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**30
_HEADER = "model.json"
_MAX_HEADER_BYTES = 2**26
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError, RuntimeError),
    *(OSError, SyntaxError, zipfile.BadZipFile, zlib.error),
)


class _Refused(PhonclassError):
    """The file is whole, but is not one that this version can use."""


def save(model: Model, path: str | PathLike[str]) -> None:
    from phonclass.io import atomic_write

    settings, quantizer_arrays = model.quantizer.to_arrays()
    bank = model.bank
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "quantizer": model.quantizer.name,
        "quantizer_settings": settings,
        "phones": bank.phones,
        "pause": model.decoder.pause,
        "calibration": to_json(model.decoder.calibration),
        "training": to_json(model.record),
    }
    arrays = {f"quantizer/{name}": array for name, array in quantizer_arrays.items()}
    arrays |= {f"bank/{name}": getattr(bank, name) for name in ("priors", "bigram", "durations")}
    for number, hmm in enumerate(bank.hmms):
        arrays |= {f"bank/{number}/{name}": table for name, table in hmm._asdict().items()}
    with (
        atomic_write(path, binary=True, durable=True) as file,
        zipfile.ZipFile(file, "w") as zipped,
    ):
        # A ZipInfo has a fixed date, so the same model gives the same bytes.
        zipped.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with zipped.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, _narrowest(array), (1, 0), False)


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    """In the smallest type of float that holds every value exactly."""
    with np.errstate(over="ignore"):
        for kind in (np.float16, np.float32) if array.dtype.kind == "f" else ():
            if ((narrow := array.astype(kind, order="C")) == array).all():
                return narrow
    return np.asarray(array, order="C")


def load(
    path: str | PathLike[str], *, device: str | None = None, encoder: str | None = None
) -> Model:
    """Read a model file. One that is damaged, foreign or from a newer release is refused.

    `device` is where a pretrained encoder runs; a GPU if there is one, unless given.
    `encoder` is where its weights are, if they have moved since training.
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise PhonclassError(
            f"{path}: cannot be read ({error.strerror}). Check the path."
        ) from None
    with file:
        try:
            if file.read(2) != b"PK":
                raise _Refused("is not a phonclass model. Make one with `phonclass train`.")
            with zipfile.ZipFile(file) as zipped:
                model = _build(_header(zipped), _arrays(zipped))
        except _Refused as error:
            raise PhonclassError(f"{path}: {error}") from None
        except _DAMAGE as error:
            raise PhonclassError(
                f"{path}: the model file is damaged ({str(error)[:200].rstrip('.')}). "
                "Copy it again, or train it again."
            ) from None
    return replace(model, quantizer=model.quantizer.placed(device, encoder))


def _header(zipped: zipfile.ZipFile) -> dict[str, Any]:
    size = sum(member.file_size for member in zipped.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise _Refused(f"unpacks to {size:,} bytes, past the limit of {MAX_UNPACKED_BYTES:,}.")
    if any(each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in zipped.infolist()):
        raise ValueError("it is compressed in an unknown way")
    present = _HEADER in zipped.namelist() and zipped.getinfo(_HEADER).file_size < _MAX_HEADER_BYTES
    header = json.loads(_read(zipped, _HEADER)) if present else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _Refused("is an archive, but not a phonclass model. Make one with `phonclass train`.")
    if (version := _typed(header["version"], int)) > FORMAT_VERSION:
        raise _Refused(
            f"has format version {version}, from a newer phonclass; this one reads up to version "
            f"{FORMAT_VERSION}. Upgrade phonclass."
        )
    return header


def _read(zipped: zipfile.ZipFile, name: str) -> bytes:
    with zipped.open(name) as member:  # No more than it declares, whatever it would unpack to.
        return member.read(zipped.getinfo(name).file_size + 1)


def _arrays(zipped: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    arrays = {}
    for name in zipped.namelist():
        if name.endswith(".npy"):
            # Not np.load, which allocates whatever the header asks for.
            member = io.BytesIO(data := _read(zipped, name))
            np.lib.format.read_magic(member)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
            flat = np.frombuffer(data, dtype, offset=member.tell())
            if dtype.kind not in "fi" or not np.isfinite(flat).all():
                raise ValueError(f"{name} does not hold finite numbers")
            arrays[name[:-4]] = flat.reshape(shape, order="F" if by_column else "C").copy()
    return arrays


def _build(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Model:
    def table(name: str) -> NDArray[np.float64]:
        return arrays[f"bank/{name}"].astype(np.float64, copy=False)

    phones = tuple(_typed(header["phones"], list[str]))
    hmms = tuple(
        PhoneHMM(*(table(f"{number}/{name}") for name in PhoneHMM._fields))
        for number in range(len(phones))
    )
    bank = Bank(phones, hmms, table("priors"), table("bigram"), table("durations"))
    own = {name[10:]: array for name, array in arrays.items() if name.startswith("quantizer/")}
    quantizer = quantizer_class(header["quantizer"]).from_arrays(header["quantizer_settings"], own)
    pause = _typed(header["pause"], str | None)
    if quantizer.n_symbols != bank.n_symbols or pause not in (None, *phones) or not any(phones):
        raise ValueError("the quantizer and the bank do not fit together")
    calibration = _typed(header["calibration"], Calibration)
    calibration.check()
    return Model(
        quantizer, Decoder(bank, calibration, pause), _typed(header["training"], TrainingRecord)
    )


def _typed(value: Any, hint: Any) -> Any:
    """The way back from `to_json`, which checks each value against its annotation."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hasattr(hint, "_fields"):
        return hint(**{name: _typed(value[name], of) for name, of in get_type_hints(hint).items()})
    if origin is tuple:
        return tuple(_typed(each, of) for each, of in zip(value, arguments, strict=True))
    if origin is list and isinstance(value, list):
        return [_typed(each, arguments[0]) for each in value]
    if origin is dict:
        return {name: _typed(each, arguments[1]) for name, each in value.items()}
    allowed = arguments if origin is types.UnionType else (hint,)
    if type(value) is int and int not in allowed:
        value = float(value)
    if type(value) not in allowed or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{value!r} is not of the type {hint}")
    return value
