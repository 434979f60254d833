"""Other cameras and other hours: changes of colour, light and sharpness that leave every box in place."""

import cv2
import numpy as np
from numpy.random import Generator

# The share of crops that get each change.
ANY_HUE, ANY_TONES, NIGHT, SHADOWS = 0.3, 0.08, 0.25, 0.15
BLUR, MOTION, NOISE, JPEG = 0.15, 0.08, 0.15, 0.25
LIGHTS = np.array([[1, 0.6, 0.2], [1, 0.45, 0.25], [0.5, 0.75, 1], [0.75, 1, 0.9], [1, 1, 1], [1, 0.9, 0.7]])
MAX_LAMPS = 24
LEVELS, KNOTS = np.linspace(0, 1, 256), np.linspace(0, 1, 4)


def degrade(image: np.ndarray, xyxy: np.ndarray, random: Generator) -> np.ndarray:
    image = recolour(image, random)
    if random.random() < ANY_TONES:  # so that a target's shape counts, and not whether it is the darker
        image = retone(image, np.interp(LEVELS, KNOTS, random.permutation(KNOTS)))
    if random.random() < NIGHT:
        image = add_lamps(darken(image, random), xyxy, random)
    elif random.random() < SHADOWS:
        image = relight(image, random.uniform(0.35, 1, (6, 6, 1)).repeat(3, axis=2))
    if random.random() < BLUR:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.6))
    elif random.random() < MOTION:
        start, end = (4 + random.integers(-3, 4, 2) * [[1], [-1]]).tolist()
        streak = cv2.line(np.zeros((9, 9), np.float32), start, end, 1)
        image = cv2.filter2D(image, -1, streak / streak.sum())
    if random.random() < NOISE:
        noise = np.frombuffer(random.bytes(image.size), np.uint8).reshape(image.shape)
        strength = random.uniform(0.02, 0.12)
        image = cv2.addWeighted(image, 1, noise, strength, -127.5 * strength)
    if random.random() < JPEG:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(20, 80))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return image


def recolour(image: np.ndarray, random: Generator) -> np.ndarray:
    """Turns the hue, and changes saturation, white balance, gamma, haze and exposure."""
    hue = random.uniform(-np.pi, np.pi) if random.random() < ANY_HUE else random.normal(0, 0.1)
    grey, turn = np.full((3, 3), 1 / 3), cv2.Rodrigues(np.full(3, hue / np.sqrt(3)))[0]
    saturation = random.triangular(0, 1, 2.2)
    colours = np.exp(random.normal(0, 0.05, (3, 1))) * (grey + saturation * (turn - grey))
    black, white = random.uniform(-0.12, 0.15), random.uniform(0.65, 1.3)
    return retone(
        cv2.transform(image, colours), black + (white - black) * LEVELS ** random.lognormal(0, 0.25)
    )


def darken(image: np.ndarray, random: Generator) -> np.ndarray:
    """Night: deep shade, between pools of light in the colours of street lamps."""
    grid = (int(random.integers(2, 6)),) * 2
    tints = LIGHTS[random.choice(random.integers(len(LIGHTS), size=2), grid)]
    gains = np.exp(random.uniform(np.log(0.22), 0, (*grid, 1)))
    curve = LEVELS ** random.uniform(1, 2.2)
    exposure = random.uniform(0.2, 0.6) / (curve[image[::8, ::8]].mean() + 0.02)  # as a camera would set it
    return relight(retone(image, exposure * curve), tints * gains)


def add_lamps(image: np.ndarray, xyxy: np.ndarray, random: Generator) -> np.ndarray:
    """Lamps and glints, on targets and elsewhere, so that they neither hide a target nor make one."""
    count, glow = random.integers(MAX_LAMPS), np.zeros_like(image)
    areas = np.vstack([xyxy, np.tile([0, 0, *image.shape[1::-1]], (max(len(xyxy) // 2, 1), 1))])
    areas = areas[random.integers(len(areas), size=count)]
    sides = areas[:, 2:] - areas[:, :2]
    places = (areas[:, :2] + sides * random.random((count, 2))).astype(int).tolist()
    radii = np.minimum(0.12 * sides.min(axis=1), 4) * random.uniform(0.3, 1.3, count)
    colours = 255 * LIGHTS[random.integers(len(LIGHTS), size=count)] * random.uniform(0.4, 1, (count, 1))
    for place, radius, colour in zip(places, radii.astype(int).tolist(), colours.tolist(), strict=True):
        cv2.circle(glow, place, radius, colour, cv2.FILLED)
    return cv2.add(image, cv2.blur(glow, (3, 3)))


def retone(image: np.ndarray, curve: np.ndarray) -> np.ndarray:
    return cv2.LUT(image, (255 * curve.clip(0, 1)).round().astype(np.uint8))


def relight(image: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Multiplies by a coarse grid (rows, columns, 3) of gains up to 1, spread over the image."""
    return cv2.multiply(image, cv2.resize((255 * gains).astype(np.uint8), image.shape[1::-1]), scale=1 / 255)
