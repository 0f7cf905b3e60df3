"""Text files: encodings, lines, quotes and the header."""

import pytest

from oddsmith.tabular.readers import text
from tests.tabular.support import read, refusal

LONG = "x,y\n" + "1.5,a\n" * 300


@pytest.mark.parametrize("line", ["1,a,b", "1"])
@pytest.mark.parametrize("number", [3, 250])
def test_a_ragged_line_is_refused_by_its_number(line, number):
    lines = LONG.splitlines()
    error = refusal("\r\n".join([*lines[: number - 1], line, *lines[number - 1 :]]))
    assert (error.code, error.faults[0].line) == ("ragged_line", number)
    assert f"Line {number} " in error.detail


def test_an_unclosed_quote_is_refused_by_its_line():
    error = refusal(LONG + '2,"b\n3,c\n')
    assert (error.code, error.faults[0].line) == ("broken_quotes", 302)


@pytest.mark.parametrize("block", [7, 64, 10**6])
def test_rows_keep_an_editors_line_numbers_wherever_the_blocks_are_cut(monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    found = read((LONG + '\n2,"é\nb"\n3,c').replace("\n", "\r\n").encode("utf-16"))
    assert found.values["y"][-3:] == ["a", "é\nb", "c"]
    assert found.table.lines[-3:].tolist() == [301, 303, 305]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_far_down(encoding):
    found = read((LONG + "1.5,a\n" * 50_000 + "2,Zoë\n").encode(encoding))
    assert found.values["y"][-1] == "Zoë"
    assert ("encoding_assumed" in found.warnings) == (encoding != "utf-8")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["España", "Logroño"]),
        ("cp1252", ["Köln", "Gießen"]),
        ("cp1252", ["Peña", "£5 note"]),
        ("cp1250", ["Wrocław", "Poznań"]),
        ("cp1250", ["Łódź", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань"]),
        ("gbk", ["北京市", "上海市"]),
        ("shift_jis", ["東京都", "大阪府"]),
    ],
)
def test_a_legacy_encoding_is_guessed_with_a_warning(encoding, words):
    content = (LONG + "".join(f"2,{word}\n" for word in words * 5)).encode(encoding)
    found = read(content)
    assert found.values["y"][-2:] == words
    assert all(
        it in found.warnings["encoding_assumed"] for it in (found.profile.reading.encoding, words[0], "`encoding`")
    )
    assert not read(content, encoding=encoding).warnings


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
def test_another_encoding_can_be_named(encoding):
    assert read("x,y\n1,Москва\n".encode(encoding), encoding=encoding).values["y"] == ["Москва"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (bytes(range(256)), {}),
        (LONG.encode("utf-16-le"), {}),
        (LONG + "2,\0\n", {}),
        (b"x,y\n1,\xe9\n", {"encoding": "utf-8"}),
    ],
)
def test_what_is_not_text_is_refused(content, options):
    assert "`encoding`" in refusal(content, **options).detail


def test_a_cell_may_be_long_but_a_line_not_endless():
    assert read(f"x,y\n1,{'a' * 200_000}\n").values["y"] == ["a" * 200_000]
    assert refusal("x" * (text.BLOCK_CHARACTERS + text.MAX_LINE_CHARACTERS)).code == "line_too_long"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n1,a;b\n2,c;d\n", {"x": [1, 2], "y": ["a;b", "c;d"]}),
        ('x,y\n1,5" pipe\n2,6" pipe\n', {"x": [1, 2], "y": ['5" pipe', '6" pipe']}),
        ("x|y\n1,5|a\n", {"x": [1.5], "y": ["a"]}),
        ("x\n1,5\n2\n", {"x": [1.5, 2]}),
        ("Title\n\nx\n1\n2\n", {"x": [1, 2]}),
        ("Title\na,b\nu,v\n", {"a": ["u"], "b": ["v"]}),
        ("a,A\n1,2\n", {"a": [1], "A": [2]}),
        ("*,^a$\n1,2\n", {"*": [1], "^a$": [2]}),
        (",,x,y\n0,0,5,a\n", {"column_1": ["0"], "column_2": ["0"], "x": [5], "y": ["a"]}),
    ],
)
def test_small_files(content, expected):
    assert read(content).values == expected


def test_a_repeated_name_is_refused():
    error = refusal("a,b,a \n1,2,3\n")
    assert (error.code, error.faults[0].column) == ("repeated_column", "a")


def test_a_file_without_a_header_is_refused_until_the_caller_says_so():
    content = "1.5,a\n2.5,b\n3.5,a\n"
    assert "header_row=0" in refusal(content).detail
    assert read(content, header_row=0).values == {"column_1": [1.5, 2.5, 3.5], "column_2": ["a", "b", "a"]}


def test_years_as_names_draw_a_warning():
    found = read("firm,2023,2024\na,1.5,2\nb,2.5,3\n")
    assert list(found.values) == ["firm", "2023", "2024"]
    assert "header_assumed" in found.warnings


def test_the_header_and_the_delimiter_can_be_given():
    assert read("a:b\nx:y\nu:v\n", header_row=2, delimiter=":").values == {"x": ["u"], "y": ["v"]}
    assert refusal("x,y\n1,a\n", header_row=9).code == "no_header"
