"""Scenes on a foil, built scan by scan, and firmware/foil.c to play them to."""

import numpy as np

from gesturec.data import Strokes
from gesturec.data.foil_simulator import footprint
from gesturec.model import FoilFrontEnd
from support.host_c import firmware_files, run_sanitized

FOIL = FoilFrontEnd()
IDLE, TOUCHING, GESTURE, DISCARDED = range(4)
ON, OFF = 127, -128

_PLAYER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "foil.h"

/* Writes each scan's event, and after FOIL_GESTURE the image. Buffers have their exact sizes. */
int main(int count, char **words)
{
    const foil_config config = {(uint8_t)atoi(words[1]), (uint8_t)atoi(words[2]),
                                (uint16_t)atoi(words[3]), (uint16_t)atoi(words[4])};
    const foil_image image = {(uint16_t)atoi(words[5]), (uint16_t)atoi(words[6]),
                              (uint8_t)atoi(words[7]), atoi(words[8]) != 0, 127, -128};
    const size_t electrodes = (size_t)config.rows + config.columns;
    const size_t size = (size_t)image.rows * image.columns * image.channels;
    uint16_t *scan = malloc(2 * electrodes);
    int8_t *pixels = malloc(size);
    foil_state *state = malloc(sizeof *state);
    int8_t event;

    memset(state, 0xA5, sizeof *state);
    foil_init(state, &config);
    foil_draw(state, &image, pixels);
    while (count == 9 && fread(scan, 2, electrodes, stdin) == electrodes) {
        event = (int8_t)foil_feed(state, scan);
        fwrite(&event, 1, 1, stdout);
        if (event != FOIL_GESTURE && scan[0] % 64 == 0) {
            foil_draw(state, &image, pixels); /* untimely, but it must stay within bounds */
        }
        if (event == FOIL_GESTURE) {
            foil_draw(state, &image, pixels);
            fwrite(pixels, 1, size, stdout);
        }
    }
    return 0;
}
"""


def play_to_c(scans, foil=FOIL, shape=None):
    """The event of each scan and the images (0 and 1), from the C under the sanitizers."""
    shape = shape or foil.shape
    settings = (foil.columns, foil.rows, foil.touch_counts, foil.lift_scans)
    files = firmware_files("foil.c", "foil.h") | {"main.c": _PLAYER}
    printed = run_sanitized(files, scans.tobytes(), *settings, *shape, int(foil.directions))
    values = np.frombuffer(printed, np.int8)
    is_pixel = (values == ON) | (values == OFF)
    return values[~is_pixel], (values[is_pixel] == ON).reshape(-1, *shape)


def resembles(image, *strokes):
    """Each inked pixel of either image is within one pixel of one in the other."""
    clean = Strokes.of([[np.array(stroke, float) for stroke in strokes]]).images(FOIL)[0]
    apart = np.abs(np.argwhere(image)[:, None] - np.argwhere(clean)).max(axis=2)
    return max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= 1


def idle(count, foil=FOIL):
    return np.zeros((count, foil.electrodes))


def drag(corners, count=200, foil=FOIL, strength=250, spread=0.7):
    """A finger moving through `corners`, given as x, y in electrode pitches."""
    corners = np.array(corners, float)
    time = np.linspace(0, len(corners) - 1, count)
    places = np.column_stack([np.interp(time, range(len(corners)), axis) for axis in corners.T])
    return footprint(places, np.full(count, strength), spread, foil)


def sense(*signals, noise=2.0, seed=0):
    """Signals one after another, as ten-bit scans."""
    signals = np.vstack(signals)
    random = np.random.default_rng(seed)
    counts = random.uniform(300, 400, signals.shape[1]) + random.normal(signals, noise)
    return np.clip(np.rint(counts), 0, 1023).astype(np.uint16)


def random_scans(count, foil, seed):
    """A jumble of scribbles, jumps, dots, palms, rests, steps, faults and pure noise."""
    random = np.random.default_rng(seed)
    room = np.array([foil.columns, foil.rows])
    unit = foil.touch_counts / 30

    def finger(corners, length, spread=0.7):
        places = random.uniform(-0.1, 1, (corners, 2)) * room
        return drag(places, length, foil, random.uniform(40, 400) * unit, spread)

    def dots():
        gaps = random.integers(5, 20, random.integers(2, 90))
        return np.vstack([part for gap in gaps for part in (finger(2, 9), idle(gap, foil))])

    scenes = {
        lambda: idle(random.integers(1, 3 * foil.lift_scans), foil): 40,
        lambda: idle(foil.lift_scans + random.integers(-5, 3), foil): 10,
        lambda: finger(random.integers(1, 8), random.integers(1, 500)): 30,
        lambda: finger(random.integers(50, 400), random.integers(400, 2000)): 3,
        lambda: finger(2, random.integers(5, 300), random.uniform(0.2, 5)): 6,
        lambda: finger(1, 8500): 0.3,
        dots: 2,
        lambda: idle(100, foil) + random.normal(0, 80 * unit, foil.electrodes): 2,
        lambda: random.normal(0, 30 * unit, (100, foil.electrodes)): 2,
        lambda: random.uniform(-70000, 70000, (50, foil.electrodes)): 0.5,
    }
    odds = np.array(list(scenes.values())) / sum(scenes.values())
    parts, total = [], 0
    while total < count:
        signals = list(scenes)[random.choice(len(scenes), p=odds)]()
        counts = signals + 400 * unit + 2 * unit * random.standard_normal(signals.shape, "f")
        parts.append(np.clip(counts, 0, 65535).astype(np.uint16))
        total += len(signals)
    return np.vstack(parts)[:count]
