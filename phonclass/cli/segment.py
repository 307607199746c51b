from phonclass.cli import options
from phonclass.cli.batching import Batching, run_batch
from phonclass.cli.options import Reading


def segment(
    model_path: options.ModelPath,
    inputs: options.Inputs,
    *,
    batching: Batching,
    loading: options.Loading,
    reading: Reading,
) -> None:
    """Find the phones and their boundaries, with no transcript.

    The posterior is the chance that a segment's label is right. The empty label is the
    background. Label files are not read, except for --keep-tiers.

    \b
    Examples:
      phonclass segment my.model interview.wav -o interview.TextGrid
      phonclass segment my.model recordings/ --format textgrid -o segmented/ --resume
    """
    reading.refuse_only()
    from phonclass.batch.tasks import FindSegments

    model = loading.load(model_path)
    run_batch(model_path, model, FindSegments(), inputs, reading, batching)
