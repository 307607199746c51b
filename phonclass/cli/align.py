from phonclass.cli import options
from phonclass.cli.batching import Batching, run_batch
from phonclass.cli.options import Reading, Saying, Words


def align(
    model_name: options.ModelOrBuiltin,
    inputs: options.Inputs,
    *,
    words: Words,
    saying: Saying,
    batching: Batching,
    loading: options.Loading,
    reading: Reading,
) -> None:
    """Find the times of a transcript's words and phones.

    The transcript lies beside each recording: plain text (one.txt or one.lab for one.wav), or a
    TextGrid or an ELAN file with a tier for each speaker. With --dictionary or --language it is
    words, and otherwise phones. Where it does not match the recording, you are told.
    The model `builtin` needs no training: it adapts to the recordings that it is given.

    \b
    Examples:
      phonclass align builtin corpus/ --dictionary english.dict --format textgrid -o aligned/
      phonclass align my.model one.wav --text "Twenty-one, please" --language en-us
      phonclass align my.model one.wav --phones "w ah n"
    """
    saying.check(words)
    reading.refuse_only()
    from phonclass.batch.tasks import Align

    model_path = options.model_file(model_name)
    model = None if model_path is None else loading.load(model_path)
    task = Align(saying.said(reading.options(words)), words.lexicon(reading.label_map))
    if model and task.said is not None:  # An unknown phone is one error, not one for each file.
        model.transcriber([task.said], task.lexicon)
    run_batch(model_path, model, task, inputs, reading, batching, words, saying.transcript)
