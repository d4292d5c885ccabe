"""Photos as users hold them, in the forms that the Rust side takes."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import FLOAT32, floats, numbers

FilePath: TypeAlias = str | os.PathLike[str]
Image: TypeAlias = FilePath | bytes | ArrayLike
Images: TypeAlias = Image | Iterable[Image]
People: TypeAlias = FilePath | Mapping[str, Images]
Held: TypeAlias = FilePath | bytes | NDArray[Any]


def one(name: str, image: Any) -> Held:
    """Return a path, a file's bytes, a grey or RGB array of bytes, or a vector."""
    if isinstance(image, str | os.PathLike):
        return image
    if isinstance(image, bytes | bytearray):
        return bytes(image)
    if _is_pillow(image):
        from PIL import ImageOps

        # NumPy would see a palette's indices, or CMYK, and ignore the orientation.
        upright = ImageOps.exif_transpose(image)
        is_plain = upright.mode.startswith(("L", "I", "F", "RGB"))
        image = upright if is_plain and upright.mode != "LAB" else upright.convert("RGBA")
    array = numbers(name, image)
    if array.ndim == 1:
        return np.ascontiguousarray(floats(name, array, FLOAT32))
    if not (_is_image(array) and array.size):
        raise ValueError(f"`{name}` must be a path, or a grey or RGB image, not {array.shape}")
    if array.dtype != np.uint8:
        levels = floats(name, array, FLOAT32).ravel()
        array = _native.to_8_bit(name, levels).reshape(array.shape)
    if array.ndim == 3 and array.shape[2] in (2, 4):
        if not np.all(array[..., -1] == 255):
            raise ValueError(f"`{name}` has transparent parts; drop its alpha channel")
        array = array[..., :-1]
    return np.ascontiguousarray(array[..., 0] if array.shape[2:] == (1,) else array)


def several(
    name: str, images: Any, *, vectors: bool = False, of: tuple[str, list[str]] | None = None
) -> list[Held]:
    """Return the inputs that one image, a folder, a stack or any iterable of them stands for.

    `of` is a person and the members. Of a folder of several people, only that one's are taken.
    """
    if isinstance(images, str | os.PathLike) and os.path.isdir(images):
        paths, notes = _native.list_photos(images, of)
        warn(notes, depth=2)
        return list(paths)
    if hasattr(images, "__array__") and np.ndim(images) > 1:
        images = np.asarray(images)
    if isinstance(images, np.ndarray) and images.dtype.kind in "biuf":
        is_one = images.ndim <= 1 if vectors else images.ndim < 3 or _is_image(images)
    else:
        is_one = isinstance(images, str | bytes | bytearray) or not isinstance(images, Iterable)
    if is_one:
        return [one(name, images)]
    return [one(f"{name}[{index}]", image) for index, image in enumerate(images)]


def frames(images: Any) -> list[Held]:
    """Return the frames of one attempt. Nested lists of numbers are one image."""
    if isinstance(images, list | tuple) and images:
        first = images[0]
        is_image = isinstance(first, str | bytes | bytearray | os.PathLike) or _is_pillow(first)
        is_several = is_image or (isinstance(first, np.ndarray) and first.ndim > 1)
    elif isinstance(images, np.ndarray):
        is_several = images.ndim > 2 and not _is_image(images)
    else:
        is_folder = isinstance(images, str | os.PathLike) and os.path.isdir(images)
        is_several = is_folder or isinstance(images, Iterator | list | tuple)
    return several("image", images) if is_several else [one("image", images)]


def named(name: str, people: Any, labels: Iterable[object] | None) -> tuple[list[Held], list[str]]:
    """Return the images and their names, from a folder, a mapping, or images and labels."""
    if labels is not None:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise TypeError("`labels` must have one label for each image")
        images, names = several(name, people, vectors=True), [str(label) for label in labels]
        if len(images) != len(names):
            raise ValueError(f"`labels` has {len(names)} entries for {len(images)} images")
        return images, names
    if isinstance(people, str | os.PathLike):
        paths, names, notes = _native.list_people(people)
        warn(notes, depth=2)
        return list(paths), names
    if not isinstance(people, Mapping):
        raise TypeError(f"`{name}` must be a folder or a mapping from names to images")
    images, names = [], []
    for person, theirs in people.items():
        found = several(f"{name}[{person!r}]", theirs, of=(str(person), list(map(str, people))))
        if not found:
            raise ValueError(f"`{name}[{person!r}]` has no images")
        images += found
        names += [str(person)] * len(found)
    return images, names


def warn(notes: list[str], *, depth: int = 1) -> None:
    """Warn at the user's line, which is `depth` calls above the caller."""
    for note in notes:
        warnings.warn(note, stacklevel=depth + 2)


def warn_of(
    name: str, images: list[Held], doubts: list[tuple[int, str]], outcome: str, *, depth: int = 1
) -> None:
    """Warn of each doubtful image, by its path or else by its place in the argument `name`."""
    for index, doubt in doubts:
        image = images[index]
        place = os.fspath(image) if isinstance(image, str | os.PathLike) else f"`{name}[{index}]`"
        warn([f"{place}: {outcome}{doubt}"], depth=depth + 1)


def _is_image(array: NDArray[Any]) -> bool:
    return array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)


def _is_pillow(image: object) -> bool:
    return "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image)
