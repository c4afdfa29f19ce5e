import numba
import numpy as np

from esvm_core.kernels.fft import fft, fft_to_two_real


@numba.njit
def both_transforms(signals, spectra, halves, reals):
    fft(signals, 0, 32, spectra, 0, 32, 17)
    fft_to_two_real(halves, 0, 32, reals, 0, 32, 32)


def as_points(values):
    return np.stack([values.real, values.imag], axis=1).astype(np.float32)


def test_transforms_equal_numpy_and_store_only_what_is_kept():
    a, b = np.random.default_rng(0).normal(size=(2, 32, 16))
    halves = np.vstack([np.fft.ihfft(a, axis=0), np.fft.ihfft(b, axis=0)])
    spectra, reals = np.zeros((2, 32, 2, 16), np.float32)
    both_transforms(as_points(a + 1j * b), spectra, as_points(halves), reals)
    expected = as_points(np.fft.fft(a + 1j * b, axis=0))
    np.testing.assert_allclose(spectra[:17], expected[:17], atol=1e-5)
    assert not spectra[17:].any()
    np.testing.assert_allclose(reals, as_points(a + 1j * b), atol=1e-5)
