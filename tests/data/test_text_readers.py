"""Stroke tables, raw recordings and UNIPEN, as people save them and as they go wrong."""

import gzip
import os
import re
from dataclasses import replace

import numpy as np
import pytest

from gesturec import data
from gesturec.data import delimited
from gesturec.errors import InputError
from gesturec.model import FoilFrontEnd
from support.foil import FOIL, drag, idle, sense

STROKES = """sample,label,user,stroke,x,y
s1,null,ann,0,1.5,2
s1,null,ann,0,3,4.25
s1,null,ann,1,5,6
s2,NA,bob,0,-7,8
s2,NA,bob,0,9,10
"""
UNIPEN = """.VERSION 1.0
.COORD Y X T
.HIERARCHY WORD CHARACTER
.WRITER_ID ann
.SEGMENT WORD 0-3 OK "whole"
.SEGMENT CHARACTER 0-2 OK "say \\"t\\""
.PEN_DOWN
 10 1 0
 20 2 1
.PEN_UP
 25 3 2
.PEN_DOWN
 30 4 3
.PEN_UP
.SEGMENT CHARACTER 3:1-3:2 ? "l"
.PEN_DOWN
 1 5 4
 2 6 5
 3 7 6
 4 8 7
.PEN_UP
.START_SET
.WRITER_ID bob
.SEGMENT CHARACTER 0 ? "i"
.PEN_DOWN
 7 9 0
.PEN_UP
"""


def european(text):
    return text.replace(",", ";").replace(".", ",")


def with_units(text):
    header, body = text.split("\n", 1)
    return "\n".join([header, re.sub(r"[^,]+", "mm", header), body])


SAVINGS = {
    "plain": lambda text: text,
    "semicolons": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "excel": lambda text: "\ufeffsep=;\r\n" + european(text).replace("\n", "\r\n"),
    "upper-case": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "title": lambda text: "Session 4, x and y in mm\n\n" + text,
    "units": with_units,
    "empty-rows": lambda text: text.replace("\n", "\n\n,,,\n", 3) + "\n\n",
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "quoted-commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "index-column": lambda text: "".join(f",{line},\n" for line in text.splitlines()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return data.read(tmp_path / name, **options)

    return read


@pytest.fixture(scope="module")
def recording():
    drawn = replace(data.simulate_strokes(3, 2, seed=0), labels=("01", "=1+1", 'a "b"'))
    return data.simulate_recording(drawn, FOIL, seed=0)


def paths(dataset):
    strokes = dataset.strokes
    return [[stroke.tolist() for stroke in strokes.gesture(n)] for n in range(len(strokes))]


def table_of(scans):
    return data.recording_header(FOIL) + data.recording_rows(scans)


@pytest.mark.parametrize("saving", SAVINGS)
def test_strokes_read_the_same_however_saved(read, saving):
    dataset = read(SAVINGS[saving](STROKES))
    assert paths(dataset) == [[[[1.5, 2], [3, 4.25]], [[5, 6]]], [[[-7, 8], [9, 10]]]]
    assert dataset.labels == ("null", "NA")
    assert (dataset.users, dataset.ids) == (("ann", "bob"), ("s1", "s2"))


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_recording_reads_the_same_however_saved(read, recording, saving):
    plain = replace(recording, labels=("01", "1", "A"))
    dataset = read(SAVINGS[saving](data.recording_csv(plain)))
    np.testing.assert_array_equal(dataset.recording.scans, recording.recording.scans)
    assert (dataset.labels, dataset.fingerprint()) == (plain.labels, recording.fingerprint())


def test_what_is_written_reads_back_and_holds_no_formula(read, recording):
    labels = ("=cmd()", "'=x", "-1", "+", 'a,"b"\nc', "100%d", "@home", "Ä")
    strokes = replace(data.simulate_strokes(len(labels), 2, seed=0), labels=labels)
    for dataset, text in [(strokes, data.stroke_csv), (recording, data.recording_csv)]:
        assert not re.search(r',"?[=@]', text(dataset))
        again = read(gzip.compress(text(dataset).encode()), "data.csv.GZ")
        assert (again.labels, paths(again)) == (dataset.labels, paths(dataset))


def test_time_orders_shuffled_rows_and_people_may_reuse_sample_numbers(read):
    rows = ["0,a,10,0,4,0", "0,b,0,0,9,9", "0,a,2,1,2,0", "0,a,2,0,1,0", "0,a,9,0,3,0"]
    dataset = read("\n".join(["sample,user,stroke,t,x,y", *rows]))
    assert paths(dataset) == [[[[1, 0], [2, 0]], [[3, 0]], [[4, 0]]], [[[9, 9]]]]


def test_a_label_on_the_first_row_is_enough_but_every_gesture_needs_one(read, capsys):
    text = "sample,label,x,y\n0,a,0,0\n0,,1,1\n1,{},0,0\n"
    assert read(text.format("A")).labels == ("a", "A")
    assert read(text.format("")).labels is None
    assert "1 of 2 gestures have no label" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("sample,x,y\n", "no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("sample,x\n0,1\n", "no column y"),
        ("sample,x,y,X\n0,1,2,3\n", "two columns named x"),
        ("Title\nsample,x,y\n\n0,1,2\n0,NaN,2\n0,1,1\n", "line 5: x is 'NaN'"),
        ("sample,x,y\na,nan,nan\na,1,2\n", "line 2: x is 'nan'"),
        ("sample,x,y\n0,1,1e999\n", "line 2: y is 'inf'"),
        ("sample,x,y\n0,1,2\n0,3", "line 3: y is empty; the file may be cut off"),
        ("sample,x,y\n0,1,2\n,3,4\n", "line 3: sample is empty"),
        ("sample,x,y,stroke\n0,1,2,0\n0,3,4", "line 3: stroke is empty"),
        ("sample,x,y\n0,1,5,2,5\n", "line 2: there are more cells"),
        ('sample,x,y\n0,1,2\n0,"1,2\n', "not a regular table"),
        ("sample\tx\ty\n0\t980\t1\n0\t1,020\t2\n", "line 3: x is '1,020', which may"),
        ("sample,label,x,y\n0,a,1,2\n0,b,1,2\n", "line 3: label is 'b'"),
        ("sample,x,y\n" + ("0,1,2\n" * 5 + "1,1,2\n" * 5) * 2, "line 12: this sample began"),
        (STROKES.encode("utf-16"), "not UTF-8"),
        (STROKES.encode() + b"s2,NA,bob,0,9,10\n" * 9000 + b"s3,\xe4,c,0,1,1\n", "not UTF-8"),
        (UNIPEN.replace("3:1-3:2", "3-9"), "names strokes that the file lacks"),
        (UNIPEN.replace("20 2 1", "20 2"), "is not rows of Y X T"),
        (UNIPEN.replace("20 2 1", "20 nan 1"), "not finite"),
        (".SEGMENT A 0-1\n.PEN_DOWN\n1 2\n.PEN_UP\n.PEN_DOWN\n3 4\n", "cut off"),
        (".PEN_DOWN\n1 2\n.PEN_UP\n", "no .SEGMENT"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


def test_a_missing_or_cut_off_file_is_refused(read, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        data.read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cut off"):
        read(gzip.compress(STROKES.encode())[:-12], "data.csv.gz")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_a_file_that_unpacks_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(delimited, limit, 5000)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress((STROKES + "\n" * 6000).encode()), "data.csv.gz")


def test_damage_anywhere_in_a_file_gives_gestures_or_an_input_error(read):
    random = np.random.default_rng(0)
    outcomes = set()
    for text in [STROKES, european(STROKES), UNIPEN] * 100:
        damaged = bytearray(text.encode())
        for place in random.integers(0, len(damaged), 2):
            damaged[place] = random.choice(list(b'\0\n\r",;.-:?e9 \xff'))
        try:
            dataset = read(bytes(damaged[: random.integers(len(damaged) // 2, len(damaged) * 2)]))
            outcomes.add(bool(dataset.inputs(FOIL, FOIL.shape).any(axis=(1, 2, 3)).all()))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_unipen_gives_the_finest_segments_with_y_flipped(read, newline):
    dataset = read(UNIPEN.replace("\n", newline), "data.dat")
    assert paths(dataset) == [
        [[[1, -10], [2, -20]], [[4, -30]]],
        [[[6, -2], [7, -3]]],
        [[[9, -7]]],
    ]
    assert (dataset.labels, dataset.users) == (('say "t"', "l", "i"), ("ann", "ann", "bob"))


def test_unipen_in_the_manner_of_the_uci_pen_digits_has_writers(read):
    entry = '.SEGMENT DIGIT {} ? "{}"\n.COMMENT {} 5\n.PEN_DOWN\n1 2\n3 4\n.PEN_UP\n.DT 100\n'
    dataset = read(entry.format(0, 8, "8 12") + entry.format(1, 2, "2 26"), "digits.tra")
    assert (dataset.labels, dataset.users) == (("8", "2"), ("12", "26"))


def test_electrodes_may_come_in_any_order_and_count_from_one(read, recording):
    scans = recording.recording.scans
    names = [f"Row {n + 1:02}" for n in range(13)] + [f"column_{n + 1}" for n in range(9)]
    rows = [",".join(map(str, row[::-1])) for row in [names, *scans.tolist()]]
    assert paths(read("\n".join(rows))) == paths(recording)


def test_the_end_of_a_recording_ends_a_gesture_only_if_the_finger_is_up(read):
    line = drag([(1, 1), (7, 9)])
    assert len(read(table_of(sense(idle(5), line, idle(200), line, idle(3))))) == 2
    assert len(read(table_of(sense(idle(5), line, idle(200), line)))) == 1


def test_an_unusable_recording_is_refused_with_its_cause(read):
    line = drag([(1, 1), (7, 9)])
    good = table_of(sense(idle(300), line, idle(200)))
    for text, message in [
        (table_of(sense(idle(500))), "nothing stands out"),
        (table_of(sense(*[line, line[::-1]] * 3)), "finger in every scan"),
        (table_of(sense(idle(300), drag([(3, 3)]), idle(200))), "taps or palms"),
        (table_of(sense(idle(300), line)), "both begins and ends"),
        (good.replace("row4,", "other,"), "no column row4"),
        (re.sub(r"\n0.004,\d+", "\n0.004,-3", good), "line 4: row0 is -3"),
        (re.sub(r"\n0.004,\d+", "\n0.004,1.65", good), "line 4: row0 is 1.65"),
    ]:
        with pytest.raises(InputError, match=message):
            read(text)
    with pytest.raises(InputError, match="--foil 9x13"):
        read(good, foil=FoilFrontEnd(13, 9))


def test_foil_settings_are_parsed_and_checked():
    assert data.parse_foil("12 X 7, touch=60, lift=400ms") == FoilFrontEnd(12, 7, False, 60, 200)
    for text in ("9", "9x13x2", "3x13", "9x99", "9x13,touch=0", "9x13,lift=400"):
        with pytest.raises(InputError):
            data.parse_foil(text)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_as_one(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="is a pipe"):
        data.read(tmp_path / "pipe")
