"""The C API of the gesture store, on a flash that keeps the chip's rules and loses power."""

import ctypes
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from gesturec.link.enrolment import Status, prototype
from gesturec.model import Classifier
from support.boards import TEARS, Hardware, sources
from support.host_c import host_library, pointer

SMALL_FLASH = 8192  # two sectors a half, so that it wraps soon
DIGEST = bytes(range(1, 9))
VERSION_1 = Path(__file__).with_name("store-version-1.hex")


class Gesture(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 25),
        ("examples", ctypes.c_uint8),
        ("limit", ctypes.c_uint),
    )


class Match(ctypes.Structure):
    _fields_ = (
        ("slot", ctypes.c_int32),
        ("distance", ctypes.c_uint32),
        ("runner_up", ctypes.c_uint32),
        ("accepted", ctypes.c_bool),
    )


class Store:
    def __init__(self, size=16, flash_size=SMALL_FLASH, l1=True):
        self.c, self.size, self.l1 = host_library(sources("store")), size, l1
        self.c.store_nearest.restype = Match
        self.c.store_describe.restype = self.c.store_is_following.restype = ctypes.c_bool
        self.c.journal_content.restype = ctypes.POINTER(ctypes.c_int8)
        self.hardware = Hardware.of(self.c, flash_size)
        self.state = (ctypes.c_uint32 * 128)()
        self.open()

    def __getattr__(self, name):
        return lambda *arguments: getattr(self.c, f"store_{name}")(self.state, *arguments)

    def open(self, digest=DIGEST):
        return self.c.store_open(self.state, digest, self.size, self.l1)

    def teach(self, name, vectors, limit=1000, call="add"):
        sums = np.full(self.size, 999, np.int16)
        draft = (ctypes.c_void_p * 2)(pointer(sums), 0)
        for vector in np.array(vectors, np.int8):
            if status := self.draft_add(draft, pointer(vector)):
                return status
        return getattr(self, call)(name.encode(), draft, limit)

    def content(self):
        """Each gesture's examples, limit and prototype."""
        found, gesture = {}, Gesture()
        for slot in range(self.capacity()):
            if self.describe(slot, ctypes.byref(gesture)):
                values = self.c.journal_content(self.state, slot)[32 : 32 + self.size]
                found[gesture.name.decode()] = (gesture.examples, gesture.limit, values)
        return found

    def see(self, vector):
        vector = np.array(vector, np.int8)
        match = self.nearest(pointer(vector))
        assert self.follow(ctypes.byref(match), pointer(vector)) == Status.OK
        return match


def vectors(seed, count=2, size=16):
    return np.random.default_rng(seed).integers(-128, 128, (count, size), np.int8)


def filled(count=3, **options):
    store = Store(**options)
    for n in range(count):
        assert store.teach(f"g{n}", vectors(n, 2, store.size)) == Status.OK
    assert store.commit() == Status.OK
    return store


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 255])
def test_a_prototype_is_the_rounded_mean_however_the_examples_arrive(count):
    examples = vectors(count, count)
    examples[:, :2] = (-128, 127)
    exact = [int((Fraction(int(total), count) + Fraction(1, 2)) // 1) for total in examples.sum(0)]
    assert prototype(examples).tolist() == exact

    store = Store(flash_size=65536)
    store.teach("at once", examples)
    for n, some in enumerate(np.array_split(examples, min(count, 5))):
        store.teach("by and by", some, call="refine" if n else "add")
    assert store.content() == dict.fromkeys(("at once", "by and by"), (count, 1000, exact))


@pytest.mark.parametrize("metric", ["l1", "l2"])
@pytest.mark.parametrize("size", [1, 3, 9, 64, 127, 128])
def test_matching_agrees_with_the_host(metric, size):
    prototypes, probes = vectors(0, 20, size), vectors(1, 300, size)
    prototypes[0], probes[0] = -128, 127
    names = tuple(map(str, range(20)))
    distances = Classifier(names, prototypes, metric=metric).distances(probes)
    limits = np.sort(distances.min(axis=1))[100:200:5].astype(np.int32)
    expected = Classifier(names, prototypes, (), metric, limits).classify(probes)

    store = Store(size, 65536, l1=metric == "l1")
    for name, one, limit in zip(names, prototypes, limits.tolist(), strict=True):
        store.teach(name, [one], limit)
    matches = [store.see(probe) for probe in probes]
    assert [match.slot if match.accepted else -1 for match in matches] == expected.tolist()
    assert [[one.distance, one.runner_up] for one in matches] == np.sort(distances)[:, :2].tolist()


def test_only_committed_changes_survive_a_reset():
    store = filled()
    before = store.content()
    store.teach("new", vectors(9))
    store.delete(b"g0")
    assert store.content().keys() == {"new", "g1", "g2"}
    store.open()
    assert store.content() == before


def enrol_two(store):
    return store.teach("g1", vectors(7)) or store.teach("new", vectors(8)) or store.commit()


CHANGES = {
    "enrol": enrol_two,
    "refine": lambda store: store.teach("g0", vectors(9), call="refine") or store.commit(),
    "delete": lambda store: store.delete(b"g0") or store.delete(b"g2") or store.commit(),
    "clear": lambda store: store.clear() or store.commit(),
}


# An enrolment then appends, or moves at its commit, at its first gesture, or back at its second.
@pytest.mark.parametrize("rewrites", [0, 42, 43, 86])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_power_cut_at_any_operation_leaves_the_old_or_the_new(change, rewrites):
    store = filled()
    for n in range(rewrites):
        assert store.teach("g2", vectors(100 + n)) == store.commit() == Status.OK
    hardware = store.hardware
    old, saved = store.content(), Hardware.from_buffer_copy(hardware)
    assert change(store) == Status.OK
    new, operations = store.content(), hardware.operations
    assert new != old
    if change is enrol_two:
        assert (sum(hardware.erases) > sum(saved.erases)) == (rewrites > 0)

    for cut_at in range(saved.operations + 1, operations + 1):
        for tear in TEARS:
            hardware.restore(saved)
            store.open()
            hardware.cut_at, hardware.tear = cut_at, tear
            change(store)
            hardware.cut_at = 0
            assert store.open() == Status.OK
            survivors = store.content()
            assert survivors in ([old, new] if cut_at == operations else [old])
            assert store.teach("later", vectors(5)) == store.commit() == store.open() == Status.OK
            assert store.content() == survivors | {
                "later": (2, 1000, prototype(vectors(5)).tolist())
            }
            assert hardware.second_writes == 0


def test_years_of_random_changes_power_cuts_and_failing_writes_never_mix():
    rng, store, kept = np.random.default_rng(0), Store(), {}
    hardware = store.hardware
    for step in range(2000):
        fault = hardware.operations + rng.integers(1, 60)
        hardware.cut_at, hardware.failing_at = ((fault, 0), (0, fault), (0, 0))[rng.integers(3)]
        hardware.tear = rng.choice(TEARS)
        wanted, status = dict(kept), Status.OK
        for name in rng.choice(list("abcdefgh"), rng.integers(1, 4), replace=False):
            if name in kept and rng.random() < 0.3:
                status = status or store.delete(name.encode())
                del wanted[name]
            else:
                status = status or store.teach(name, vectors(step), step)
                wanted[name] = (2, step, prototype(vectors(step)).tolist())
        status = status or store.commit()
        hardware.cut_at = hardware.failing_at = 0
        assert store.open() == Status.OK
        found = store.content()
        assert found == wanted or (status == Status.FLASH_FAILED and found == kept)
        kept = found
    assert min(hardware.erases[:4]) > 100
    assert hardware.second_writes == 0


def test_wear_is_even():
    store = filled(26, size=64, flash_size=65536)
    for n in range(1500):
        assert store.teach("g0", vectors(n, 1, 64)) == store.commit() == Status.OK
    assert set(store.hardware.erases) == {5}


def test_a_full_store_refuses_and_can_still_be_rewritten_whole():
    store = filled(28)
    before = store.content()
    assert store.capacity() == 28
    assert store.teach("one more", vectors(0)) == Status.FULL
    assert store.content() == before
    for turn in range(3):
        assert not any(store.teach(name, vectors(turn)) for name in before)
        assert store.commit() == Status.OK


def test_a_change_too_large_for_the_flash_rolls_back():
    store = filled()
    before = store.content()
    assert next(filter(None, (store.teach("g0", vectors(n)) for n in range(200)))) == Status.FULL
    assert store.content() == before
    assert (store.open(), store.content()) == (Status.OK, before)


def test_another_models_gestures_are_kept_until_cleared():
    store = filled()
    before, flash = store.content(), bytes(store.hardware.flash)
    assert store.open(b"8 others") == Status.OTHER_MODEL
    assert store.content() == {}
    assert store.teach("x", vectors(0)) == store.delete(b"g0") == Status.OTHER_MODEL
    assert store.set_following(True) == store.commit() == Status.OTHER_MODEL
    assert bytes(store.hardware.flash) == flash
    assert (store.open(), store.content()) == (Status.OK, before)

    store.open(b"8 others")
    assert store.clear() == store.commit() == store.open(b"8 others") == Status.OK
    assert store.open() == Status.OK, "an empty store is anybody's"
    assert store.teach("x", vectors(0)) == store.commit() == store.open() == Status.OK
    assert store.content().keys() == {"x"}


def test_a_later_format_is_left_alone():
    store = filled()
    title = b"T\0\x10\0" + struct.pack("<IH", 2, 2) + bytes(10)
    store.hardware.flash[4096:4120] = struct.pack("<I", zlib.crc32(title)) + title
    assert store.open() == store.teach("x", vectors(0)) == Status.OTHER_VERSION
    assert store.clear() == store.commit() == store.open() == Status.OK


def test_a_version_1_image_still_opens():
    store = Store(size=4)
    image = bytes.fromhex(VERSION_1.read_text())
    store.hardware.flash[: len(image)] = image
    assert store.open() == Status.OK
    assert store.is_following()
    assert store.content() == {
        "circle": (3, 70, [-127, 0, 4, 126]),
        "name of all 24 bytes: ü": (1, 2**31 - 1, [9, 8, 7, 6]),
    }


@pytest.mark.parametrize("seed", range(3))
def test_flash_full_of_noise_opens_as_empty(seed):
    store = Store()
    store.hardware.flash[:SMALL_FLASH] = np.random.default_rng(seed).bytes(SMALL_FLASH)
    assert (store.open(), store.content()) == (Status.OK, {})
    assert store.teach("x", vectors(0)) == store.commit() == Status.OK


def test_bad_requests_change_nothing():
    store = filled()
    before = store.content()
    assert store.teach("", vectors(0)) == store.teach("x" * 25, vectors(0)) == Status.BAD_NAME
    assert store.teach("x", []) == store.teach("x", vectors(0, 256)) == Status.BAD_EXAMPLES
    assert store.teach("g0", vectors(0, 254), call="refine") == Status.BAD_EXAMPLES
    assert store.teach("x", vectors(0), call="refine") == Status.NO_SUCH_GESTURE
    assert store.delete(b"x") == Status.NO_SUCH_GESTURE
    assert store.content() == before


@pytest.mark.parametrize("options", [{"size": 129}, {"flash_size": 0}, {"flash_size": 2048}])
def test_a_store_that_cannot_exist_says_so(options):
    store = Store(**options)
    assert store.open() == store.clear() == store.teach("x", []) == Status.UNAVAILABLE
    assert store.see(np.zeros(store.size)).slot == -1


@pytest.mark.parametrize("following", [False, True])
def test_a_prototype_follows_slow_drift_only_when_asked(following):
    store = Store(size=4)
    store.teach("drifting", [[0, 0, 0, 0]], limit=40)
    store.teach("still", [[-100, 0, 0, 0]], limit=40)
    store.set_following(following)
    store.commit()
    accepted = [store.see([n // 4, -(n // 4), 0, 0]).accepted for n in range(400)]
    store.open()
    assert all(accepted) == following
    moved = store.content()["drifting"][2]
    assert moved == pytest.approx([96, -96, 0, 0] if following else [0] * 4, abs=1)
    assert store.content()["still"] == (1, 40, [-100, 0, 0, 0])


def test_doubtful_and_rejected_matches_are_not_followed():
    store = Store(size=2)
    store.teach("left", [[-50, 0]], limit=60)
    store.teach("right", [[50, 0]], limit=60)
    store.set_following(True)
    store.commit()
    operations = store.hardware.operations
    assert store.see([5, 0]).accepted
    assert not store.see([50, 61]).accepted
    assert store.hardware.operations == operations
