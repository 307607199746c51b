"""The one use of parselmouth, which is Praat itself and under the GPL."""

import tempfile
from pathlib import Path

from phonclass.errors import PhonclassError
from phonclass.io.text import StrPath, decode

BINARY_MAGIC = b"ooBinaryFile"
_START = BINARY_MAGIC + b"\x08TextGrid"


def binary_to_text(data: bytes, path: StrPath) -> str:
    """A binary TextGrid in the short text form: one call, however many intervals it has."""
    import parselmouth

    # Praat makes room for the stated number of tiers, and builds whatever class the first names,
    # before it looks any further.
    body = data[len(_START) + 16 :]
    tiers = int.from_bytes(body[1:5])
    named = body.count(b"\x0cIntervalTier") + body.count(b"\x08TextTier")
    cause = "its header is wrong"
    if data.startswith(_START) and body[:1] == b"\1" and 0 < tiers <= named:
        try:
            with tempfile.TemporaryDirectory() as folder:
                copy = Path(folder, "copy.TextGrid")
                copy.write_bytes(data)
                parselmouth.read(str(copy)).save_as_short_text_file(str(copy))
                return decode(copy.read_bytes(), path, quiet=True)
        except (parselmouth.PraatError, parselmouth.PraatFatal, UnicodeError, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
    raise PhonclassError(
        f"{path}: not a whole binary TextGrid ({cause}). Save it again from Praat."
    )
