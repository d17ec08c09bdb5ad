"""The log odds of the one ranking and of the scores, as `benchmarks/fit_fusion.py` fits them."""

from dataclasses import dataclass

from tagbox.pipeline.terms import FusionTerms, ScoreTerms


@dataclass(frozen=True)
class FusionWeights:
    """One method's weights: `untaught` for a class with tags alone, and `taught` for one with the user's boxes."""

    untaught: FusionTerms[float]
    taught: FusionTerms[float]
    untaught_score: ScoreTerms[float]
    taught_score: ScoreTerms[float]


ACCURATE = FusionWeights(
    FusionTerms(
        bias=-3.98, is_main=4.04, is_dense=-0.01, is_anomaly=0, first=-0.05, odds=0.91, main=0.02, crowding=0.07,
        obeyed=0.77, name=0.43, region=0.14, stability=0.13, logit_inside=0.36, evidence_around=0.16, anomaly=0.08,
        anomaly_inside=0.03, dense=0.13, log_dense=0.72, shape=0
    ),
    FusionTerms(
        bias=-3.94, is_main=0.49, is_dense=-0.16, is_anomaly=-0.07, first=0.11, odds=-0.07, main=2.9, crowding=0.48,
        obeyed=1.1, name=0.68, region=0.43, stability=0.25, logit_inside=0.17, evidence_around=-1.17, anomaly=-0.21,
        anomaly_inside=0.15, dense=3.17, log_dense=0.12, shape=0
    ),
    ScoreTerms(bias=-1.29, fused=0.21, certainty=0.42, objectness=0.14, agreement=1.65, presence=0.34),
    ScoreTerms(bias=0.71, fused=0.76, certainty=0.01, objectness=0.1, agreement=0.17, presence=0.03),
)  # fmt: skip
FAST = FusionWeights(
    FusionTerms(
        bias=-3.91, is_main=4.19, is_dense=-0.08, is_anomaly=0, first=0.33, odds=0.69, main=0.04, crowding=0,
        obeyed=0, name=0, region=0.02, stability=0.06, logit_inside=0.57, evidence_around=-0.27, anomaly=0.31,
        anomaly_inside=0.2, dense=0.37, log_dense=0.87, shape=0
    ),
    FusionTerms(
        bias=-1.96, is_main=0.21, is_dense=-0.07, is_anomaly=0.07, first=0.48, odds=-0.16, main=0.87, crowding=0,
        obeyed=0, name=0, region=-0.16, stability=1.01, logit_inside=0.46, evidence_around=-3.18, anomaly=0.34,
        anomaly_inside=-0.15, dense=2.78, log_dense=0.39, shape=0.32
    ),
    ScoreTerms(bias=-2.82, fused=0, certainty=0.65, objectness=0, agreement=2.49, presence=0.17),
    ScoreTerms(bias=-0.31, fused=0.63, certainty=0, objectness=0, agreement=0.74, presence=0),
)  # fmt: skip
