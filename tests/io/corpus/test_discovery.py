import pickle
from pathlib import Path

import pytest

from phonclass.errors import PhonclassError
from phonclass.io import (
    CorpusOptions,
    find_recordings,
    read_annotation,
    read_phones,
    read_transcript,
)
from phonclass.io.corpus import pairing


def lab(label):
    return f"0.0 0.5 {label}\n"


def labels(paths, transcripts=False, **options):
    options = CorpusOptions(**options)
    found = find_recordings(paths, options, transcripts=transcripts)
    return {x.name: " ".join(read_phones(x, options)) if x.labelled else None for x in found}


@pytest.fixture
def timit(write, tmp_path):
    for speaker in ("dr1-a", "dr5-b"):
        for stem in ("SA1", "SX2"):
            write(f"{speaker}/{stem}.WAV")
            write(f"{speaker}/._{stem}.WAV", "junk")
            write(f"{speaker}/{stem}.PHN", f"0 8000 {speaker}\n")
            write(f"{speaker}/{stem}.WRD", "0 8000 word\n")
            write(f"{speaker}/{stem}.TXT", "0 8000 A whole sentence.\n")
    return tmp_path


@pytest.fixture
def speakers(write, tmp_path):
    write("corpus/ana/x.wav"), write("corpus/bo/x.wav")
    return tmp_path / "corpus"


@pytest.mark.parametrize("transcripts", [False, True])
def test_timit(timit, transcripts):
    assert labels([timit], transcripts) == {
        f"{speaker}/{stem}": speaker for speaker in ("dr1-a", "dr5-b") for stem in ("SA1", "SX2")
    }


@pytest.mark.parametrize("glob", ["sa?.*", "SA*", "SA1", "*/SA1.WAV"])
def test_globs(timit, glob):
    assert list(labels([timit], include=("dr[1-4]-*",), exclude=(glob,))) == ["dr1-a/SX2"]


def test_nothing_found(timit):
    with pytest.raises(PhonclassError, match="leave none of the 4"):
        labels([timit], exclude=("*",))
    with pytest.raises(PhonclassError, match="no recordings found"):
        labels([timit / "dr1-a/SA1.PHN"])
    with pytest.raises(PhonclassError, match="missing: cannot be read"):
        labels([timit / "missing"])


def test_overlapping_inputs_and_link_loops(timit):
    (timit / "dr1-a/up").symlink_to(timit)
    (timit / "again").symlink_to(timit / "dr5-b")
    (timit / "self").symlink_to(timit / "self")
    assert len(labels([timit / "dr1-a/SA1.WAV", timit / "dr5-b", timit])) == 4
    assert list(labels([timit / "dr1-a"])) == ["SA1", "SX2"]


@pytest.mark.parametrize("given", ["ana", "ana/wav", "ana/wav/x.wav"])
def test_sibling_folders(write, tmp_path, monkeypatch, given):
    write("ana/wav/x.wav"), write("ana/lab/x.lab", lab("a")), write("ana/etc/x.txt", "1 2 3")
    monkeypatch.chdir(tmp_path)
    [found] = find_recordings([given])
    assert (found.speaker, found.label_path) == ("ana", Path("ana/lab/x.lab"))
    monkeypatch.chdir("ana/wav")
    assert labels(["."]) == {"x": "a"}


def test_another_tree(write, speakers, tmp_path):
    write("grids/ana/x.lab", lab("a")), write("corpus/ana/x.lab", lab("old"))
    assert labels([speakers], labels=tmp_path / "grids") == {"ana/x": "a", "bo/x": None}
    with pytest.raises(PhonclassError, match="no labels for any recording"):
        labels([speakers / "bo"], labels=tmp_path / "grids")


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("all.csv", "file,start,end,label\nC:\\old\\ana\\x.wav,0,0.5,a\nbo/x,0,0.5,b\n"),
        ("all.ctm", "ana_x 1 0.0 0.5 a\nbo/x 1 0.0 0.5 b\n"),
        ("all.mlf", '#!MLF!#\n"*/ana/x.lab"\n0 5000000 a\n.\n"*/bo/x.rec"\n0 5000000 b\n.\n'),
    ],
)
def test_one_file_for_all_is_parsed_once(write, speakers, monkeypatch, name, text, named):
    path = write(f"corpus/{name}", text)
    calls, read = [], pairing.read_entries
    monkeypatch.setattr(pairing, "read_entries", lambda *x: calls.append(x) or read(*x))
    found = find_recordings([speakers], CorpusOptions(labels=path if named else None))
    path.unlink()
    intervals = [read_annotation(x).intervals for x in pickle.loads(pickle.dumps(found))]
    assert (intervals, len(calls)) == ([[(0, 0.5, "a")], [(0, 0.5, "b")]], 1)


def test_a_stem_that_two_recordings_have_is_ambiguous(write, speakers):
    with pytest.raises(PhonclassError, match="'x' may mean"):
        labels([speakers], labels=write("all.ctm", "x 1 0.0 0.5 a\n"), include=("ana",))


def test_results_in_a_corpus_are_not_its_labels(write, tmp_path):
    write("x.wav"), write("x.csv", "time,symbol\n0.5,1\n")
    write("x.tsv", "time\tlabel\tp(a)\n0.5\ta\t1.0\n")
    write("out.csv", "file,start,end,label,posterior\nx.wav,0,0.5,a,0.9\n")
    assert labels([tmp_path]) == {"x": None}


def test_class_folders(write, speakers):
    assert labels([speakers]) == {"ana/x": "ana", "bo/x": "bo"}
    assert read_annotation(find_recordings([speakers])[0]).intervals == [(0, 1, "ana")]
    assert labels([speakers / "bo"]) == {"x": None}
    # One transcript shows that the folders are speakers.
    write("corpus/ana/x.lab", "a b")
    assert labels([speakers]) == {"ana/x": None, "bo/x": None}
    assert labels([speakers], transcripts=True) == {"ana/x": "a b", "bo/x": None}


def test_names_are_unique(write, speakers):
    write("corpus/ana/x.flac"), write("corpus/bo/y.wav"), write("corpus/bo/y z.wav")
    write("corpus/bo/y_z.wav")
    found = find_recordings([speakers / "bo", speakers / "ana"])
    assert [x.name for x in found] == ["ana/x_flac", "ana/x_wav", "bo/x", "y z", "y", "y_z_2"]


def test_symbols(write, tmp_path):
    write("x.txt", "1 2 3 4 5 6 7 8"), write("x.lab", "0 5 a\n"), write("README.txt", "Hello.")
    [found] = find_recordings([tmp_path])
    assert found.is_symbols
    assert read_annotation(found)[:4] == ([(0, 5, "a")], [(5, 8, "")], 8, 0)


@pytest.mark.parametrize("pattern", ["*/one.*.lab", "*/on?.1.lab", "*.lab", "*/ana/*"])
def test_an_mlfs_wildcards(write, tmp_path, pattern):
    write("ana/one.1.wav"), write("bo/two.wav")
    entries = f'"{pattern}"\n0 2000000 w\n.\n"*/two.lab"\n0 2000000 t\n.\n'
    path = write("all.mlf", f"#!MLF!#\n{entries}")
    assert labels([tmp_path]) == {"ana/one.1": "w", "bo/two": "t"}
    assert read_transcript(path, utterance="ana/one.1.wav") == ["w"]


@pytest.mark.parametrize(
    ("folders", "speakers"),
    [
        ("ana/day1 bo/day1", "ana bo"),
        ("ana/day1 ana/day2 bo/2024-05-01", "ana ana bo"),
        ("ana/vowels ana/stops bo/vowels", "ana ana bo"),
        ("day1/ana day2/ana day2/bo", "ana ana bo"),
        ("dr1/fcjf0 dr1/mdab0 dr2/s01/wav", "dr1/fcjf0 dr1/mdab0 dr2/s01"),
    ],
)
def test_a_speaker_is_one_voice(write, tmp_path, folders, speakers):
    for folder in folders.split():
        write(f"{folder}/x.wav"), write(f"{folder}/x.lab", lab("a"))
    assert sorted(x.speaker for x in find_recordings(tmp_path)) == speakers.split()
