"""Detection of fibrillatory waves in V1, for AF that the RR intervals do not reveal."""

import numpy as np

from ...shared.signal.median_beat import BEAT_TIMES_S, RATE_HZ
from .lead_sets import INPUT_LEADS
from .windows import EcgWindow

SEGMENT_MARGIN_S = 0.1  # from the centers of the QRS complexes on either side
MIN_RR_S = 0.5
MIN_SEGMENTS = 3
FFT_LENGTH = 512
BAND_HZ = (3.5, 9.5)
MAX_FREQUENCY_HZ = 20
REFERENCE_FREQUENCY_HZ = 6  # at which a slope is converted to an amplitude
MIN_RMS_MV = 0.015  # in three quarters of the segments
MIN_BAND_FRACTION = 0.5  # of the slope's power below `MAX_FREQUENCY_HZ`
MIN_QUARTILE_RATIO = 0.5  # of the amplitudes; dissociated P waves and artifacts are intermittent
MIN_LATERAL_RATIO = 1.2  # of V1 to the lateral leads, which show tremor and motion as much
LEAD_INDICES = [INPUT_LEADS.index(lead) for lead in ("V1", "I", "V5", "V6")]


def has_fibrillatory_waves(window: EcgWindow) -> bool:
    """Return whether V1, less its median beat, oscillates at the rate of AF in most intervals."""
    rr_s = np.diff(window.beat_times_s)
    # An interval well above the mean spans a beat that is not dominant, and so not cancelled.
    indices = np.flatnonzero((rr_s > MIN_RR_S) & (rr_s < 1.2 * window.mean_rr_ms / 1000))
    if len(indices) < MIN_SEGMENTS or not window.lead_mask[LEAD_INDICES].all():
        return False
    beats = window.single_beats[LEAD_INDICES][:, indices]
    residuals = np.nan_to_num(beats - window.median_beat[LEAD_INDICES, None])
    spectra = _compute_segment_spectra(residuals, rr_s[indices])
    frequencies_hz = np.fft.rfftfreq(FFT_LENGTH, 1 / RATE_HZ)
    band_powers = spectra[..., slice(*frequencies_hz.searchsorted(BAND_HZ))].sum(-1)
    total_powers = spectra[0][:, frequencies_hz < MAX_FREQUENCY_HZ].sum(-1)
    lower_mv, upper_mv = np.sqrt(np.quantile(band_powers, [0.25, 0.75], 1))
    return bool(
        lower_mv[0] >= max(MIN_RMS_MV, MIN_LATERAL_RATIO * lower_mv[1:].mean())
        and lower_mv[0] >= MIN_QUARTILE_RATIO * upper_mv[0]
        and np.median(band_powers[0] / (total_powers + 1e-12)) >= MIN_BAND_FRACTION
    )


def _compute_segment_spectra(residuals: np.ndarray, rr_s: np.ndarray) -> np.ndarray:
    """Compute the power spectrum of the slope of (leads, beats, samples) up to each next beat."""
    stops_s = np.minimum(rr_s - SEGMENT_MARGIN_S, BEAT_TIMES_S[-1])[:, None]
    phases = (BEAT_TIMES_S - SEGMENT_MARGIN_S) / (stops_s - SEGMENT_MARGIN_S)
    tapers = np.sin(np.pi * phases.clip(0, 1))
    slopes = np.gradient(residuals, axis=-1) * RATE_HZ / (2 * np.pi * REFERENCE_FREQUENCY_HZ)
    slopes -= (slopes * tapers).sum(-1, keepdims=True) / tapers.sum(-1, keepdims=True)
    spectra = np.abs(np.fft.rfft(slopes * tapers, FFT_LENGTH)) ** 2
    return 2 * spectra / (FFT_LENGTH * np.square(tapers).sum(-1, keepdims=True))
