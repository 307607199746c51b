"""Files in and out: audio, symbols, labels, corpora and results. It knows nothing of models."""

from phonclass.io.audio.reader import (
    Audio,
    AudioInfo,
    AudioStream,
    audio_info,
    open_audio,
    read_audio,
)
from phonclass.io.corpus.annotation import read_annotation, read_phones
from phonclass.io.corpus.discovery import find_recordings
from phonclass.io.corpus.label_map import load_label_map
from phonclass.io.corpus.protection import protect_corpus
from phonclass.io.corpus.records import Annotation, CorpusOptions, Recording
from phonclass.io.corpus.survey import CorpusReport, PhoneSummary, Problem, survey
from phonclass.io.labels.reader import read_labels, read_transcript
from phonclass.io.labels.units import UNITS
from phonclass.io.output.atomic import atomic_write, check_writable, refuse_overwrite
from phonclass.io.output.intervals import SUFFIXES, format_intervals
from phonclass.io.output.tables import TABLE_FORMATS, TableWriter, visible
from phonclass.io.symbols import read_symbols
from phonclass.io.text import clean_label

__all__ = [
    "SUFFIXES",
    "TABLE_FORMATS",
    "UNITS",
    "Annotation",
    "Audio",
    "AudioInfo",
    "AudioStream",
    "CorpusOptions",
    "CorpusReport",
    "PhoneSummary",
    "Problem",
    "Recording",
    "TableWriter",
    "atomic_write",
    "audio_info",
    "check_writable",
    "clean_label",
    "find_recordings",
    "format_intervals",
    "load_label_map",
    "open_audio",
    "protect_corpus",
    "read_annotation",
    "read_audio",
    "read_labels",
    "read_phones",
    "read_symbols",
    "read_transcript",
    "refuse_overwrite",
    "survey",
    "visible",
]
