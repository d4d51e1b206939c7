"""The benchmark judges its figures fairly."""

import numpy as np

import report
from contender import Contender
from verdicts import relative_error as error


def verdicts(program, ours, default, vertical):
    row = {
        report.OURS: report.Figures(0.1, 0, ours),
        Contender("peer", "default"): report.Figures(9.0, 0, default),
        Contender("peer", "vertical"): report.Figures(1.0, 1e-9, vertical),
    }
    return [line.split()[0] for line in report.targets({program: row})]


def test_each_target_is_set_against_the_best_peer():
    assert verdicts("nabla4", [1, 1], [3, 3], [2, 2]) == ["MISSED", "MISSED", "met", "MISSED"]


def test_noise_is_an_overlap_of_quartiles():
    assert verdicts("hdiff", [2, 4], [9, 9], [1, 3.5])[-1] == "met"
    assert verdicts("hdiff", [2, 4], [9, 9], [1, 2])[-1] == "MISSED"


def test_a_nan_or_a_missing_output_never_agrees():
    good = {"y": np.array([1.0, 4.0])}
    assert error({"y": np.array([2.0, 4.0])}, good) == 0.25
    assert error({"y": np.array([np.nan, 4.0])}, good) == np.inf
    assert error({}, good) == error({}, {}) == np.inf
