"""The model file: a zip archive of `model.json` and NumPy arrays. Nothing in it is ever run."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank, PhoneHMM
from phonclass.hmm.gaussians import Gaussians
from phonclass.io import atomic_write
from phonclass.model import upgrades
from phonclass.model.aligner import Aligner
from phonclass.model.calibration import Calibration
from phonclass.model.decoder import Decoder
from phonclass.model.record import TrainingRecord
from phonclass.model.serialization import from_json, to_json
from phonclass.quantizers import quantizer_class
from phonclass.quantizers.base import Quantizer
from phonclass.quantizers.cepstra import Voice
from phonclass.version import __version__

FORMAT = "phonclass model"
MAX_UNPACKED_BYTES = 2**30
_HEADER = "model.json"
_MAX_HEADER_BYTES = 2**26
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError, RuntimeError),
    *(OSError, SyntaxError, zipfile.BadZipFile, zlib.error),
)


Parts = tuple[Quantizer, Decoder, TrainingRecord, Aligner | None]


class _Refused(PhonclassError):
    """The file is whole, but is not one that this version can use."""


def write_model(path: str | PathLike[str], parts: Parts) -> None:
    quantizer, decoder, record, aligner = parts
    (settings, quantizer_arrays), bank = quantizer.to_arrays(), decoder.bank
    header = {
        "format": FORMAT,
        "version": upgrades.latest_version(),
        "written_by": __version__,
        "quantizer": quantizer.name,
        "quantizer_settings": settings,
        "phones": bank.phones,
        "pause": decoder.pause,
        "calibration": to_json(decoder.calibration),
        "training": to_json(record),
        "gaussians": aligner and {"weight": aligner.weight, "searches": aligner.searches},
    }
    arrays = {f"quantizer/{name}": array for name, array in quantizer_arrays.items()}
    arrays |= {f"bank/{name}": getattr(bank, name) for name in ("priors", "bigram", "durations")}
    for number, hmm in enumerate(bank.hmms):
        arrays |= {f"bank/{number}/{name}": table for name, table in hmm._asdict().items()}
    if aligner:
        own = {
            "voice": np.array(aligner.voice),
            "offsets": aligner.offsets,
            "priors": aligner.priors,
        }
        own |= aligner.gaussians._asdict()
        arrays |= {f"gaussians/{name}": table for name, table in own.items()}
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


def read_model(path: str | PathLike[str]) -> Parts:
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
                header, arrays = _header(zipped), _arrays(zipped)
            upgrades.upgrade(header, arrays)
            return _build(header, arrays)
        except _Refused as error:
            raise PhonclassError(f"{path}: {error}") from None
        except _DAMAGE as error:
            raise PhonclassError(
                f"{path}: the model file is damaged ({str(error)[:200].rstrip('.')}). "
                "Copy it again, or train it again."
            ) from None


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
    if (version := from_json(header["version"], int)) > upgrades.latest_version():
        raise _Refused(
            f"has format version {version}, from a newer phonclass; this one reads up to version "
            f"{upgrades.latest_version()}. Upgrade phonclass."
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


def _build(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Parts:
    def table(name: str, folder: str = "bank") -> NDArray[np.float64]:
        return arrays[f"{folder}/{name}"].astype(np.float64, copy=False)

    phones = tuple(from_json(header["phones"], list[str]))
    hmms = tuple(
        PhoneHMM(*(table(f"{number}/{name}") for name in PhoneHMM._fields))
        for number in range(len(phones))
    )
    bank = Bank(phones, hmms, table("priors"), table("bigram"), table("durations"))
    own = {name[10:]: array for name, array in arrays.items() if name.startswith("quantizer/")}
    quantizer = quantizer_class(header["quantizer"]).from_arrays(header["quantizer_settings"], own)
    pause = from_json(header["pause"], str | None)
    if quantizer.n_symbols != bank.n_symbols or pause not in (None, *phones) or not any(phones):
        raise ValueError("the quantizer and the bank do not fit together")
    calibration = from_json(header["calibration"], Calibration)
    calibration.check()
    record = from_json(header["training"], TrainingRecord)
    aligner = None
    if (use := header["gaussians"]) is not None:
        weight, searches = from_json(use["weight"], float), from_json(use["searches"], bool)
        if not quantizer.learned:
            raise ValueError("this quantizer has no frames for Gaussians")
        names = "priors", "voice", "offsets", *Gaussians._fields
        priors, voice, offsets, *tables = (table(name, "gaussians") for name in names)
        aligner = Aligner(
            phones, pause, Gaussians(*tables), priors, Voice(*voice), offsets, weight, searches
        )
    return quantizer, Decoder(bank, calibration, pause), record, aligner
