import pytest

from phonclass.errors import PhonclassError
from phonclass.io import read_symbols
from phonclass.io.symbols import holds_symbols


@pytest.mark.parametrize(
    ("text", "grid"),
    [
        ("3 1\n4,1\n", (0.5, 1.0)),
        ("".join(f"{symbol:.18e}\n" for symbol in (3, 1, 4, 1)), (0.5, 1.0)),
        ("Symbol\n3\n1\n4\n1\n", (0.5, 1.0)),
        ("Take 1\ntime;symbol\n0,005;3\n0,015;1\n;\n0,025;4\n0,035;1\n", (0.005, 0.01)),
    ],
)
def test_forms(write, text, grid):
    path = write("x.txt", text)
    steps = read_symbols(path)
    assert (steps.symbols.tolist(), steps.grid) == ([3, 1, 4, 1], grid)
    assert holds_symbols(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n-1", "line 2: '-1' is not a symbol"),
        ("1 2.5", "line 1: '2.5' is not a symbol"),
        ("time;symbol\n0,5;1.000\n", "line 2: '1.000' is not a symbol"),
        ("65536", "from 0 to 65535"),
        ("time,symbol\n", "no symbols"),
        ("time,symbol\n0.1,1\n0.2,1\n0.3,1\n0.5,1\n", "line 5: the time 0.5 breaks"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(PhonclassError, match=message):
        read_symbols(write("x.csv", text))


@pytest.mark.parametrize("text", ["0 10 1\n10 25 2\n", "0 10 a\n", "start,end,symbol\n0,1,2\n"])
def test_labels_are_not_symbols(write, text):
    assert not holds_symbols(write("x.txt", text))
