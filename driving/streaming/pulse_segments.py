"""Causal pulse detection in a PPG."""

from typing import override

import numpy as np

from ...shared.analysis import analyse
from ..detectors.emergency import Emergency
from .segments import AnalysedSegment, SegmentStream


class PulseSegmentStream(SegmentStream):
    """Analyses each segment in its own call, because the detector chooses one polarity per call.

    A segment shows no emergency: a loose sensor and an absent pulse give the same signal.
    """

    @override
    def _analyse_batch(self, ends_s: np.ndarray) -> list[AnalysedSegment]:
        return [self._analyse_segment(end_s) for end_s in ends_s.tolist()]

    def _analyse_segment(self, end_s: float) -> AnalysedSegment:
        analysis = analyse(self.read_segment(end_s))
        return AnalysedSegment(analysis, analysis.rr_ms.round(3), Emergency())
