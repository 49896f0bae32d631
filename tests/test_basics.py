import pytest

from gesturec import InputError
from gesturec.deployment import Deployment
from gesturec.files import write_files
from gesturec.limits import Limits


def test_limits_are_read_in_decimal_and_binary_units():
    assert Limits.parse("16KiB", "6.13kB", " 2.69 KB", "550us") == Limits(16384, 6130, 2690, 0.55)
    assert Limits.parse(100, None, "7", 0.25) == Limits(100, None, 7, 0.25)


@pytest.mark.parametrize(
    "option", [{"max_ram": "4K"}, {"max_ram": -1}, {"max_flash": "2,5kB"}, {"max_latency": "5"}]
)
def test_an_unclear_limit_is_refused_with_an_example(option):
    with pytest.raises(InputError, match="write it like"):
        Limits.parse(**option)


def test_given_limits_replace_stored_ones_and_stay_within_the_board():
    deployment = Deployment.of(max_ram="1MiB", max_latency="2ms")
    board = deployment.board
    assert deployment.limits_for(Limits(4000, ram_bytes=100, latency_ms=1)) == Limits(
        4000, None, board.model_ram_bytes, 2
    )


def test_a_failed_write_leaves_every_earlier_file_whole(tmp_path):
    write_files(tmp_path, {"a.c": "old", "blocked": ""})
    with pytest.raises(InputError, match="cannot write"):
        write_files(tmp_path, {"a.c": "new", "blocked/b.c": "new"})
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"a.c": "old", "blocked": ""}


def test_a_folder_is_not_replaced_by_a_file(tmp_path):
    (tmp_path / "out").mkdir()
    with pytest.raises(InputError, match="not an ordinary file"):
        write_files(tmp_path, {"out": "text"})
