"""Random variations of Doppler images that keep the gesture: pace, size and loudness."""

import numpy as np


def vary_images(images: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    """Real inputs (batch, step, speed, 1), as another performance might have made them."""
    count, steps, speeds, _ = images.shape
    draws = strength * rng.uniform(-1, 1, (7, count, 1)).astype(np.float32)
    stretch, shift, bend, size, fade, tilt, contrast = draws
    time, speed = (np.linspace(-1, 1, side, dtype=np.float32) for side in (steps, speeds))
    times = time * (1 + 0.08 * stretch) + 0.06 * shift + 0.08 * bend * (1 - time * time)
    varied = _sampler(times) @ images[..., 0] @ _sampler(speed * np.exp(0.2 * size)).mT
    varied *= 1 + (0.3 * fade * time)[:, :, None] + (0.2 * tilt * speed)[:, None]

    # A fainter echo sinks into the noise.
    sunk = 0.2 * rng.random((count, 1, 1), np.float32) ** 2
    varied = np.maximum(varied + sunk * (1.4 * rng.random(varied.shape, np.float32) - 1.7), 0)
    varied /= varied.max(axis=(1, 2), keepdims=True) + 0.008
    # Reverberation lifts the faint parts.
    return (varied ** np.exp(0.45 * contrast - 0.15)[:, None])[..., None]


def _sampler(places: np.ndarray) -> np.ndarray:
    """Matrices that interpolate an axis at `places`, which run from -1 to 1."""
    side = places.shape[1]
    positions = (places.clip(-1, 1) + 1) * ((side - 1) / 2)
    return np.maximum(1 - np.abs(positions[..., None] - np.arange(side, dtype=np.float32)), 0)
