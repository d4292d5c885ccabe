"""Face recognition that refuses strangers."""

import json
import os
import threading
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _images, _native
from ._images import FilePath, Held, Image, Images, People

# The first images may replace the model, and two threads that both did so would lose a person.
_FIRST_ENROLMENT = threading.Lock()


@dataclass(slots=True)
class Identification:
    """Who a face is. It is true only if the face is accepted.

    Attributes
    ----------
    label : str or None
        The member's name, or None if the face is not accepted.
    best : str
        The member that it resembles most, accepted or not: the answer for a closed set.
    score : float
        How well that member's photos rebuild it, from 0 to 1.
    verdict : str
        "accepted", or why not: "unknown", "ambiguous", "blank", "someone-else" or "no-face".
    box : (left, top, width, height) or None
        Where the face is in the upright photo. Only `Recognizer.identify_faces` gives it.
    """

    label: str | None
    best: str
    score: float
    verdict: str
    box: tuple[int, ...] | None = None

    def __bool__(self) -> bool:
        return self.label is not None


class Recognizer:
    """Names the people that it was taught, and refuses everybody else.

    The constructor makes a model with nobody in it; see also `train` and `load`. An image is a
    path, a Pillow image, or an array of shape (height, width) or (height, width, 3) in RGB order,
    with levels up to 1, 255 or 65535. There is no liveness check, and a model is biometric data.

    Parameters
    ----------
    features : "gabor", "pixels" or "onnx:FILE"
        What describes a face. FILE is a face-embedding network such as SFace.
    size : (width, height), optional
        What "pixels" resizes to.
    detect : bool, optional
        Whether images are whole photos, whose faces are found and aligned by YuNet. It is
        downloaded on first need, unless ``SPARSID_MODELS`` names a folder that has it. By default
        the first images decide: they are whole photos if most are larger than 512 pixels.
    threads : int, optional
        The default is all cores, or ``OMP_NUM_THREADS`` if that is set.
    **options
        `projection`, `dims`, `solver`, `lam`, `residual`, `k` and `residuals`, as for
        `SRClassifier`; the `seed` of random projections; `far`, the share of strangers that a
        cohort's threshold may admit (0.001); and a `threshold` of your own, from 0 to 1.
    """

    def __init__(
        self,
        *,
        features: str = "gabor",
        size: tuple[int, int] | None = None,
        detect: bool | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self.threads = threads
        self._model = _native.Model(features, size, detect or False, options, threads)
        # What makes the model anew if the first images turn out to be whole photos.
        self._undecided = (features, size, options) if detect is None else None

    @classmethod
    def train(
        cls,
        data: People | Images,
        labels: Iterable[object] | None = None,
        *,
        cohort: People | None = None,
        **settings: Any,
    ) -> "Recognizer":
        """Learn the people in `data`.

        Parameters
        ----------
        data : folder, mapping, or images
            A folder with a sub-folder for each person, a mapping from names to images, or images
            (or the rows of a matrix) with `labels`.
        labels : iterable, optional
            The name of each image.
        cohort : folder or mapping, optional
            Other people, on whom the threshold is calibrated to `far`. Without them it is a
            conservative one.
        **settings
            As for the constructor.
        """
        if cohort is None and "far" in settings:
            raise ValueError("`far` needs a `cohort` to calibrate the threshold on")
        members = _images.named("data", data, labels)
        others = None if cohort is None else _images.named("cohort", cohort, None)
        if members[0] and isinstance(first := members[0][0], np.ndarray) and first.ndim == 1:
            settings = {"features": len(first), **settings}
        self = cls(**settings)
        model = self._model_for(members[0])
        _images.warn(model.train(members, others, self.threads))
        self._model, self._undecided = model, None
        return self

    @classmethod
    def load(cls, path: FilePath, *, threads: int | None = None) -> "Recognizer":
        """Read a model file, whether Python, Rust or the command line wrote it."""
        self = cls(detect=False, threads=threads)
        self._model = _native.Model.load(_path(path), threads)
        return self

    def save(self, path: FilePath) -> None:
        """Write a model file that only its owner can read. A crash leaves the old one intact."""
        self._model.save(_path(path), self.threads)

    def enroll(self, name: str, images: Images) -> None:
        """Add a person, or more photos of one: an image, a folder, or an iterable of images."""
        if not isinstance(name, str):
            raise TypeError(f"`name` must be a string, not {type(name).__name__}")
        held = _images.several("images", images, vectors=self._model.takes_vectors())
        with _FIRST_ENROLMENT if self._undecided else nullcontext():
            model = self._model_for(held)
            notes = model.enroll((held, [name] * len(held)), self.threads)
            self._model, self._undecided = model, None
        _images.warn(notes)

    def forget(self, name: str) -> int:
        """Remove a person and their share of all that was learned. Return their sample count."""
        return self._model.forget(name, self.threads)

    def identify(self, image: Image) -> Identification:
        """Say who an image shows, if anyone. In a whole photo it is the most prominent face."""
        return self.verify(image)

    def verify(self, image: Image, name: str | None = None) -> Identification:
        """As `identify`, but accept only the member `name` if there is one."""
        return Identification(*self._model.verify(_images.one("image", image), name, self.threads))

    def identify_many(self, images: Images) -> list[Identification]:
        """Identify a folder, a stack or any iterable of images on all threads, in their order."""
        held = _images.several("images", images, vectors=self._model.takes_vectors())
        return [Identification(*answer) for answer in self._model.identify_many(held, self.threads)]

    def identify_faces(self, image: Image) -> list[Identification]:
        """Name every face in a photo, most prominent first, each with its `box`.

        A model of cropped faces takes the whole image for one face.
        """
        faces = self._model.identify_faces(_images.one("image", image), self.threads)
        return [Identification(*answer, tuple(box)) for answer, box in faces]

    def info(self) -> dict[str, Any]:
        """Describe the model, as ``sparsid info --json`` does."""
        info: dict[str, Any] = json.loads(self._model.info())
        return info

    @property
    def names(self) -> list[str]:
        """The members, in the order of enrolment."""
        return list(self.info()["people"])

    @property
    def threshold(self) -> float:
        """The least score that is accepted."""
        return float(self.info()["threshold"])

    def __repr__(self) -> str:
        return f"<Recognizer of {len(self.names)} people>"

    def _model_for(self, images: list[Held]) -> _native.Model:
        if self._undecided is None or not _native.look_uncropped(images):
            return self._model
        features, size, options = self._undecided
        return _native.Model(features, size, True, options, self.threads)


def _path(path: object) -> FilePath:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"`path` must be a string or a path, not {type(path).__name__}")
    return path
