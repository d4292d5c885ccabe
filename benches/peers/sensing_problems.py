"""Compressed sensing problems whose matrix is only an operator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
import pywt
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator

Product = Callable[[Any], Any]


@dataclass
class Problem:
    """A·x = `signal`, and the λ as a share of its maximum. It counts and times the products."""

    forward: Product
    adjoint: Product
    signal: Any
    share: float
    products: int = 0
    seconds: float = 0.0

    def operator(self) -> Any:
        """Return A, and start the counts anew."""
        self.products = 0
        self.seconds = 0.0
        shape = len(self.signal), len(self.adjoint(self.signal))
        counted = self.counted(self.forward), self.counted(self.adjoint)
        return LinearOperator(shape, *counted, dtype=self.signal.dtype)

    def counted(self, product: Product) -> Product:
        """Return `product`, counting."""

        def call(vector: Any) -> Any:
            start = perf_counter()
            result = product(vector.ravel())
            self.seconds += perf_counter() - start
            self.products += 1
            return result

        return call

    @cached_property
    def lam(self) -> float:
        """The penalty."""
        return self.share * float(abs(self.adjoint(self.signal)).max())

    def residual(self, code: Any) -> float:
        """Return ‖y − Ax‖."""
        return float(np.linalg.norm(self.signal - self.forward(code)))

    def objective(self, code: Any) -> float:
        """Return what the lasso minimises."""
        return self.residual(code) ** 2 / 2 + self.lam * float(abs(code).sum())


def picture(rng: np.random.Generator, side: int) -> Any:
    """Return discs on a smooth ground."""
    image = 20 * ndimage.gaussian_filter(rng.normal(size=(side, side)), side / 16)
    y, x = np.mgrid[:side, :side] / side
    for cy, cx, radius, level in rng.random((25, 4)):
        image += (level - 0.5) * (np.hypot(y - cy, x - cx) < radius / 4)
    return image


def in_wavelets(rng: np.random.Generator, sense: Product, back: Product, side: int) -> Problem:
    """Return the problem of a picture's wavelet coefficients, given how its pixels are sensed."""
    style = {"wavelet": "db4", "mode": "periodization"}
    image = picture(rng, side)
    layout = pywt.coeffs_to_array(pywt.wavedec2(image, level=4, **style))[1]

    def forward(code: Any) -> Any:
        bands = pywt.array_to_coeffs(code.reshape(side, side), layout, "wavedec2")
        return sense(pywt.waverec2(bands, **style))

    def adjoint(values: Any) -> Any:
        return pywt.coeffs_to_array(pywt.wavedec2(back(values), level=4, **style))[0].ravel()

    clean = sense(image)
    return Problem(forward, adjoint, clean + 0.01 * rng.normal(size=len(clean)), 1e-3)


def scatter(values: Any, known: Any) -> Any:
    """Return zeros of the shape of `known`, with `values` where that is true."""
    whole = np.zeros(known.shape, values.dtype)
    whole[known] = values
    return whole


def partial_dct(rng: np.random.Generator, side: int) -> Problem:
    """Return 30% of a scrambled DCT of a picture."""
    known, signs = rng.random((side, side)) < 0.3, rng.choice([-1.0, 1.0], (side, side))
    return in_wavelets(
        rng,
        lambda image: fft.dctn(signs * image, norm="ortho")[known],
        lambda values: signs * fft.idctn(scatter(values, known), norm="ortho"),
        side,
    )


def partial_fourier(rng: np.random.Generator, side: int) -> Problem:
    """Return 30% of a picture's Fourier samples, more of them at low frequencies."""
    radius = np.hypot(*np.meshgrid(fft.fftfreq(side), fft.fftfreq(side)))
    order = radius * rng.random((side, side))
    known = order <= np.quantile(order, 0.3)
    return in_wavelets(
        rng,
        lambda image: fft.fft2(image, norm="ortho")[known],
        lambda values: fft.ifft2(scatter(values, known), norm="ortho"),
        side,
    )


def deconvolution(rng: np.random.Generator, length: int) -> Problem:
    """Return spikes under a Ricker pulse."""
    time = (np.arange(length) + length // 2) % length - length // 2
    spectrum = fft.rfft((1 - (time / 4) ** 2) * np.exp(-((time / 4) ** 2) / 2)).real

    def blur(values: Any) -> Any:
        return fft.irfft(spectrum * fft.rfft(values), length)

    spikes = rng.normal(size=length) * (rng.random(length) < 0.02)
    return Problem(blur, blur, blur(spikes) + 0.02 * rng.normal(size=length), 1e-2)


PROBLEMS: dict[str, Callable[[np.random.Generator], Problem]] = {
    "Partial DCT, 256×256": lambda rng: partial_dct(rng, 256),
    "Partial Fourier, 256×256": lambda rng: partial_fourier(rng, 256),
    "Deconvolution, 20,000": lambda rng: deconvolution(rng, 20_000),
}
