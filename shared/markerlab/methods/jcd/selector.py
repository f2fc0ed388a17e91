"""JCD as a selector: screen, retest, vote, cut and affirm."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import ClassVar

import numpy as np

from markerlab.errors import UnusableData
from markerlab.methods.arrays import Flags, Integers
from markerlab.methods.jcd.blocks import Features, Projecting
from markerlab.methods.jcd.escalation import Retest, retest
from markerlab.methods.jcd.resampling import FEWEST_PERMUTATIONS, LEAST_IN_CLASS, Resampler
from markerlab.methods.jcd.screen import Screen, Screening, count_tiles, divide
from markerlab.methods.jcd.standing import Standing, likely_real
from markerlab.methods.jcd.statistics import PairList, as_singles, is_single
from markerlab.methods.jcd.tables import affirmation_tables, statistics_tables, tissue_weights_table
from markerlab.methods.jcd.voting import CANDIDATE_VOTES, Votes, round_votes
from markerlab.methods.outcomes import Classes, Outcome
from markerlab.methods.selector import Selector, Signature, Step
from markerlab.methods.training import Training

MAX_FEATURES, MAX_PATIENTS = 100_000, 10_000
_SCREEN, _MERGE, _VOTE, _RETEST = range(4)  # steps
_SECONDS_PER_PART = 2.0

State = Screen | Votes | Retest


class JCDSelector(Selector[State]):
    """Two classes, a row per patient. If `paired`, X has the case tissue, then the control.

    `pairs` are the only pairs of features to test. With `signature_only` the screen's errors and
    p-values are not computed, and 19 permutations say what survives correction.
    """

    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "quick": {
            "permutations": 200,
            "max_permutations": 200,
            "splits": 100,
            "shortlist": 100,
            "rounds": 20,
            "round_permutations": 100,
            "round_splits": 50,
        },
        "paper": {
            "max_features": None,
            "permutations": 10_000,
            "max_permutations": 1_000_000,
            "splits": 10_000,
            "round_permutations": 10_000,
            "round_splits": 10_000,
            "cliques": 4,
            "projection": "stepwise",
            "survivors_first": False,
            "large_cohort": MAX_PATIENTS,
        },
    }

    def __init__(
        self,
        max_features: int | None = 20,
        permutations: int = 1000,
        max_permutations: int = 10_000,
        splits: int = 1000,
        test_share: float = 0.3,
        listed_pairs: int = 125_000,
        shortlist: int = 300,
        rounds: int = 100,
        round_share: float = 0.9,
        round_permutations: int = 300,
        round_splits: int = 100,
        cliques: int | None = None,
        clique_correlation: float = 0.2,
        projection: Projecting = "joint",
        survivors_first: bool = True,
        large_cohort: int = 500,
        pairs: Sequence[Sequence[int]] | None = None,
        paired: bool = False,
        signature_only: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.permutations = permutations
        self.max_permutations = max_permutations
        self.splits = splits
        self.test_share = test_share
        self.listed_pairs = listed_pairs
        self.shortlist = shortlist
        self.rounds = rounds
        self.round_share = round_share
        self.round_permutations = round_permutations
        self.round_splits = round_splits
        self.cliques = cliques
        self.clique_correlation = clique_correlation
        self.projection = projection
        self.survivors_first = survivors_first
        self.large_cohort = large_cohort
        self.pairs = pairs
        self.paired = paired
        self.signature_only = signature_only
        self.random_state = random_state

    @property
    def n_tissues(self) -> int:
        return 2 if self.paired else 1

    def check(self, outcome: Outcome, n_features: int, n_required: int) -> None:
        super().check(outcome, n_features, n_required)
        if not isinstance(outcome, Classes) or outcome.n_classes > 2:
            raise UnusableData(
                "JCD separates two classes. Give a 'class' outcome, with 'groups' or 'exclude' if "
                "it has more than two levels, or use another method."
            )
        if (least := np.bincount(outcome.codes).min()) < LEAST_IN_CLASS:
            raise UnusableData(
                f"JCD needs {LEAST_IN_CLASS} patients of each class to train on, not {least}."
            )
        if len(outcome) > MAX_PATIENTS or (n_features > MAX_FEATURES and not self.pairs):
            raise UnusableData(
                f"JCD takes at most {MAX_PATIENTS:,} patients and {MAX_FEATURES:,} features, not "
                f"{len(outcome):,} and {n_features:,}. Narrow them with 'where' or 'candidates'."
            )

    def cpu_seconds(self, outcome: Outcome, n_features: int) -> float:
        n = len(outcome)
        parts = self._screen_seconds, self._voting_seconds, self._retest_seconds
        # To scale the values, and to cluster the patients.
        fixed = 1e-7 * n * n_features + (0 if self.signature_only else 4e-8 * n * n)
        return fixed + sum(seconds(n, n_features) for seconds in parts)

    def steps(self, n_samples: int, n_features: int) -> list[Step]:
        if n_features < 2:
            raise UnusableData("JCD needs two features that vary, and there is only one.")
        groups, shares = self._division(n_samples, n_features)
        voters, retesters = self._parts(n_samples, n_features)
        steps = [
            Step("screening pairs", groups * shares, Screen),
            Step("shortlisting", 1, Screen, reads=_SCREEN, reported=True),
            Step("voting", voters, Votes, reads=_MERGE, reported=True),
            Step("testing the shortlist", retesters, Retest, reads=_MERGE),
        ]
        return steps[:_RETEST] if self.signature_only else steps

    def run_part(self, training: Training, step: int, part: int, inputs: Sequence[State]) -> State:
        if len(np.unique(training.patients)) < len(training.patients):
            raise UnusableData("JCD takes one row for each patient.")
        shape, resampler = (len(training.patients), training.n_features), Resampler.of(training)
        if step == _SCREEN:
            return self._screen(resampler, part, *self._division(*shape))
        screens = [state for state in inputs if isinstance(state, Screen)]
        if step == _MERGE:
            _, shares = self._division(*shape)
            groups = [Screen.add(screens[k : k + shares]) for k in range(0, len(screens), shares)]
            screen = Screen.join(groups)
            listed = is_single(screen.pairs) | self._leading(screen, self._kept_pairs())
            return screen[np.flatnonzero(listed)].ranked()
        [screen], (voters, retesters) = screens, self._parts(*shape)
        if step == _VOTE:
            return self._vote(screen, resampler, range(1, self.rounds + 1)[part::voters])
        rows = np.array_split(np.flatnonzero(self._shortlisted(screen)), retesters)[part]
        features = self._features(training)
        return retest(screen, rows, features, resampler, self.permutations, self.max_permutations)

    def combine(self, training: Training, states: Sequence[State]) -> Signature:
        [screen] = [state for state in states if isinstance(state, Screen)]
        votes = np.zeros(len(screen.pairs), np.int64)
        for state in states:
            if isinstance(state, Votes):
                votes[state.rows] += state.votes
        standing, required = self._standing(screen, votes), np.flatnonzero(training.required)
        features, admitted = self._features(training), np.ones(training.n_features, bool)
        if standing.on_merit.any() and not self.pairs:
            # Noise that was chosen for looking good would drown what is known to be real.
            admitted = likely_real(screen, features)
        most = self.max_features or training.n_features
        sources = standing.sources(screen, required, most, admitted)
        markers = np.array(list(dict.fromkeys([*sources, *required])))
        scores = np.zeros(len(markers))
        scores[: len(sources)] = votes[list(sources.values())]
        if self.signature_only:
            return Signature(markers, scores)

        retests = [state for state in states if isinstance(state, Retest)]
        singles, pairs = statistics_tables(
            screen,
            retests,
            standing,
            Resampler.of(training),
            self._splits(self.splits, len(training.values)),
        )
        tables = affirmation_tables(singles, pairs, features, self.cliques, self.clique_correlation)
        if self.paired:
            partners = markers.copy()
            for place, (marker, row) in enumerate(sources.items()):
                first, second = screen.pairs[row]
                partners[place] = second if marker == first else first
            tables["tissue_weights"] = tissue_weights_table(features, markers, partners)
        return Signature(
            markers,
            scores,
            search_score=float(1 - pairs["error"][0]),
            subsets_scored=len(singles["feature"]) + self.count_pairs(training.n_features),
            tables=tables,
        )

    def count_pairs(self, n_features: int) -> int:
        return len(self._named()) if self.pairs else n_features * (n_features - 1) // 2

    def _named(self) -> Integers:
        return np.unique(np.sort(np.array(self.pairs), axis=1), axis=0)

    def _kept_pairs(self) -> int:
        if self.pairs:
            return len(self.pairs)
        return self.shortlist if self.signature_only else max(self.shortlist, self.listed_pairs)

    def _features(self, training: Training) -> Features:
        return Features(training, self.projection, len(training.values) > self.large_cohort)

    def _splits(self, count: int, n_samples: int) -> int:
        """Fewer in a large cohort, where each tests more patients."""
        return min(count, ceil(count * self.large_cohort / n_samples))

    def _screen_resamples(self, n_samples: int) -> tuple[int, int]:
        """Permutations and splits."""
        if not self.signature_only:
            return self.permutations, self._splits(self.splits, n_samples)
        return FEWEST_PERMUTATIONS if self.survivors_first else 0, 0

    def _screen(self, resampler: Resampler, part: int, groups: int, shares: int) -> Screen:
        group, share = divmod(part, shares)
        batches = slice(share, None, shares)
        permutations, splits = self._screen_resamples(len(resampler.training.values))
        screening = Screening(
            self._features(resampler.training),
            resampler.observed(),
            list(resampler.permutations(permutations, batches)),
            list(resampler.splits(splits, self.test_share, batches)),
        )
        if self.pairs:
            return screening.named(np.vstack([as_singles(np.unique(self._named())), self._named()]))
        return screening.tiles(slice(group, None, groups), self._kept_pairs())

    def _leading(self, screen: Screen, count: int) -> Flags:
        """The strongest pairs, and any that they crowd out though its gain is significant."""
        leading = screen.strongest(count)
        if self.survivors_first:
            leading |= screen.most_gaining() & screen.significant_gains()
        return leading

    def _shortlisted(self, screen: Screen) -> Flags:
        if self.pairs:
            return np.ones(len(screen.pairs), np.bool_)
        shortlisted = self._leading(screen, self.shortlist)
        shortlisted[np.flatnonzero(is_single(screen.pairs))[: self.shortlist]] = True
        return shortlisted

    def _vote(self, screen: Screen, resampler: Resampler, rounds: range) -> Votes:
        rows = np.flatnonzero(self._shortlisted(screen))
        listed = PairList(self._features(resampler.training), screen.pairs[rows])
        single = is_single(screen.pairs[rows])
        votes = np.zeros(len(rows), np.int64)
        splits = self._splits(self.round_splits, len(resampler.training.values))
        for number in rounds:
            sample = resampler.subsample(number, self.round_share)
            [t_squares] = listed.t_squares(sample.observed())
            reached = listed.reached(t_squares, sample.permutations(self.round_permutations))
            errors = listed.summed_errors(sample.splits(splits, self.test_share))
            for kind in single, ~single:
                votes[kind] += round_votes(reached[kind], errors[kind], t_squares[kind])
        return Votes(rows, votes)

    def _standing(self, screen: Screen, votes: Integers) -> Standing:
        voted_in = (votes > CANDIDATE_VOTES * self.rounds) | bool(self.pairs)
        if self.survivors_first:
            return Standing.survivors_first(screen, votes, voted_in, self._shortlisted(screen))
        return Standing.by_votes(screen, votes, voted_in)

    # The forecasts are fitted to timings on one 3 GHz core.

    def _screen_seconds(self, n_samples: int, n_features: int) -> float:
        permutations, splits = self._screen_resamples(n_samples)
        per_sample = 1e-9 if self.pairs else 2.5e-11
        if self.paired and self.projection == "joint":
            per_sample *= 2
        samples = splits * n_samples + permutations * self._permuted(n_samples)
        per_pair = per_sample * (samples + 3 * n_samples) + 1e-9 * (100 + permutations + splits)
        return self.count_pairs(n_features) * per_pair

    def _permuted(self, n_samples: int) -> float:
        """What a permutation costs, in samples. Only their sums are needed for Student's t."""
        pooled = n_samples > self.large_cohort and not self.paired
        return n_samples / 100 if pooled else n_samples

    def _listed_seconds(self, n_features: int) -> float:
        """For one sample in one resample."""
        listed = len(self.pairs) if self.pairs else min(self.shortlist, n_features)
        return 1e-9 * (listed + 10)

    def _voting_seconds(self, n_samples: int, n_features: int) -> float:
        splits = 10 + self._splits(self.round_splits, n_samples)
        samples = splits * n_samples + self.round_permutations * self._permuted(n_samples)
        return self.rounds * samples * self._listed_seconds(n_features)

    def _retest_seconds(self, n_samples: int, n_features: int) -> float:
        resamples = 0 if self.signature_only else self.permutations + self.max_permutations
        return resamples * self._permuted(n_samples) * self._listed_seconds(n_features)

    def _division(self, n_samples: int, n_features: int) -> tuple[int, int]:
        return divide(
            1 if self.pairs else count_tiles(n_features),
            max(self._screen_resamples(n_samples)),
            self._screen_seconds(n_samples, n_features),
        )

    def _parts(self, n_samples: int, n_features: int) -> tuple[int, int]:
        """Of the voting, and of the retest, where each part pays to draw the permutations."""
        voters, retesters = (
            int(seconds(n_samples, n_features) / _SECONDS_PER_PART) + 1
            for seconds in (self._voting_seconds, self._retest_seconds)
        )
        return min(voters, self.rounds), min(retesters, 4)
