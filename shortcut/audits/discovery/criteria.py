"""Whether a direction counts as a candidate shortcut, judged on rows that it was not fitted on."""

import numpy as np

from shortcut.audits.discovery.half import Half, centred
from shortcut.audits.statistics.intervals import LEAST_ROWS, critical
from shortcut.audits.statistics.ranks import placements
from shortcut.measures import CONFIDENCE, Interval

LEAST_PREDICTIVITY = 0.55  # for the lower end of its interval
LEAST_EVIDENCE = 0.65  # where the sides overlap; below it, unequal noise alone would do
LEAST_SKEW = 0.1  # for the lower end of its interval
LOUDER = 2  # times the variance of any direction across it
LOUDER_IF_MISLABELLED = 5
MISLABELLED = 0.015  # the share of rows beyond the other class's centre at which some labels are taken to be wrong
DOUBTFUL = 0.75  # of the way to that centre, from where a row's label is then not trusted
VALLEY = 2.5  # standard errors
BENDS = 7  # of the curve by which a score is taken out of a readout
ROUNDING = 1e-3
Z = critical(np.inf)
LIMITS = np.array([0, -Z, Z])  # an estimate and its interval, in standard errors


class Direction:
    """A score along one direction, cut in two, with its figures on the held-out rows.

    Args:
        held: The held-out rows.
        target: The class that a positive score points to.
        upper: Marks the classes whose rows are usually on that side. Several may share a value of the shortcut.
        weights: The direction, of length 1.
        cut: The point along it that parts the two sides.
    """

    def __init__(self, held: Half, target: int, upper: np.ndarray, weights: np.ndarray, cut: float) -> None:
        self.held = held
        self.target = target
        self.upper = upper
        self.weights = weights
        self.cut = cut
        self.scores = held.along(weights) - cut
        self.member = upper[held.classes]
        self.sign = np.where(self.member, 1, -1)
        self.disagree = (self.scores > 0) != self.member
        self.availability = self._availability()
        self.predictivity = held.means(~self.disagree, self.member).share(np.ones(2))
        self.two_clusters = False
        self.other_evidence = Interval()
        self.flaw: str | None = None

    def _availability(self) -> np.ndarray:
        """Return half the distance between the two sides within a class, and its limits, by regression on the side."""
        side = centred(1.0 * (self.scores > 0), self.held.classes)
        within = centred(self.scores, self.held.classes) / 2
        variance = side.var() or np.nan
        slope = np.mean(side * within) / variance
        return slope + LIMITS * self.held.error(side * (within - slope * side)) / variance

    def gap(self, scores: np.ndarray) -> float:
        """Return how far some scores part the upper classes from the others."""
        return float(scores[self.member].mean() - scores[~self.member].mean())

    def has_valley(self) -> bool:
        """Say whether the disagreeing rows gather at the other side's centre. One cluster's tail only thins out."""
        beyond = -self.sign * self.scores / self.availability[0]
        near = (beyond > 0) & (beyond <= 0.5)
        far = (beyond > 0.75) & (beyond <= 1.25)
        excess = 1.0 * far - near
        return bool(excess.mean() > VALLEY * self.held.error(excess))

    def stands_out(self, readout: np.ndarray, covariance: np.ndarray) -> bool:
        """Say whether it is by far the loudest direction, or has a tail towards the other side as a hidden cluster has.

        Wrong labels give a class both. They show as rows that the best readout of the label puts beyond the other
        class's centre, where a shortcut's rare rows seldom lie, since that readout also sees their real evidence.
        """
        tail = self._astray(self.scores)
        contradicted = self._astray(self.held.along(readout))
        louder = LOUDER
        if np.mean(contradicted > 1) - np.mean(contradicted < -1) > MISLABELLED:
            tail = np.where(contradicted < DOUBTFUL, tail, np.nan)
            louder = LOUDER_IF_MISLABELLED
        tail = np.nan_to_num((tail - np.nanmean(tail)) / (np.nanstd(tail) or 1))
        lopsided = np.mean(tail**3) - Z * self.held.error(tail**3 - 3 * tail) > LEAST_SKEW
        across = np.eye(len(covariance)) - np.outer(self.weights, self.weights)
        rival = np.linalg.eigvalsh(across @ covariance @ across)[-1]
        return bool(lopsided or self.weights @ covariance @ self.weights > louder * rival)

    def _astray(self, scores: np.ndarray) -> np.ndarray:
        """Return how far each row lies from its class's centre towards the other side, as a share of their gap."""
        return -self.sign * centred(scores, self.held.classes) / (self.gap(scores) or 1)

    def judge(self, readout: np.ndarray, *, two_clusters: bool, loud: bool = True) -> "Direction":
        """Record the other evidence, given the weights of the best readout of the label, and any flaw."""
        evidence = self.held.means(self._wins(self.held.along(readout)), self.disagree)
        searches = len(self.upper) if len(self.upper) > 2 else 1  # each is another chance of a false alarm
        remains = evidence.group(1, 1 - (1 - CONFIDENCE) / searches).low > 0.5
        self.two_clusters = two_clusters
        self.other_evidence = evidence.group(1)
        if not self.predictivity.low > LEAST_PREDICTIVITY:
            self.flaw = "it predicts the label too little"
        elif evidence.units[1] < LEAST_ROWS:
            self.flaw = "it disagrees with the label on too few independent rows to tell the two apart"
        elif not (remains and (two_clusters or self.other_evidence.mean > LEAST_EVIDENCE)):
            self.flaw = "too little other evidence for the label remains where it disagrees"
        elif not loud:
            self.flaw = "it varies within a class no more than noise and wrong labels would make it"
        return self

    def _wins(self, readout: np.ndarray) -> np.ndarray:
        """Return the share of the other side's classes that each row outscores, on what a readout knows beyond this.

        A curve in the score is taken out of the readout, and not a line, since a layer may bend a single feature.
        """
        knots = np.quantile(self.scores, np.arange(BENDS + 1) / (BENDS + 1))
        hinges = np.maximum(self.scores[:, None] - knots, 0)
        within = np.apply_along_axis(centred, 0, hinges, self.held.classes)
        rest = readout - hinges @ np.linalg.lstsq(within, readout, ROUNDING)[0]
        rest *= rest.std() >= ROUNDING * readout.std()
        return placements(rest, self.member)
