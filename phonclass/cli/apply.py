from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phonclass.cli import options, terminal
from phonclass.cli.output import check_folder


def apply(
    corrections: Annotated[
        Path, Argument(metavar="CORRECTIONS", help="The table that the audit page saved.")
    ],
    *,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="Where the label files go.")
    ],
    labels: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where the audited label files are, if they have moved."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write label files with the corrections that you made on the audit page.

    They keep their format and their other tiers. The originals are never changed, and a row is
    refused if its interval has changed since the audit.

    \b
    Examples:
      phonclass apply corrections.csv -o corrected/
      phonclass train corpus/ --labels corrected/ -o my.model
    """
    from phonclass.errors import PhonclassError
    from phonclass.review.corrections import apply_corrections

    check_folder(output)
    done = apply_corrections(corrections, output, labels=labels, overwrite=overwrite)
    copies = f", and {len(done.copied):,} more copied unchanged" * bool(done.copied)
    terminal.note(
        f"{output}: {done.changes:,} correction(s) in {len(done.corrected):,} file(s){copies}."
    )
    if done.refused:
        advice = (
            f"{len(done.refused):,} row(s) were refused. Correct those by hand, or audit again."
        )
        raise PhonclassError("\n".join([*done.refused, advice]))
