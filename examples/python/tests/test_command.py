"""Models pass between the package and the moose command, which must be on the PATH."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import libmoose

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.skipif(not shutil.which("moose"), reason="the command is not installed")

PENGUINS = Path(__file__).resolve().parents[3] / "tests/data/penguins"
OUTCOME = "body_mass_g"
NUMBERS = ["bill_length_mm", "flipper_length_mm"]


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = [pd.read_csv(PENGUINS / name) for name in ("2007-2008.csv", "2009.csv")]
    return [frame.dropna(subset=[OUTCOME]) for frame in frames]


def moose(*arguments):
    subprocess.run(["moose", *arguments], check=True, stdout=subprocess.DEVNULL)


def assert_scores_as(projection, test, *options):
    test.to_csv("test.csv", index=False)
    moose("score", "saved", "test.csv", "--output", "rows.csv", *options)
    rows = pd.read_csv("rows.csv")
    np.testing.assert_allclose(rows.prediction, projection.predictions, rtol=1e-10)
    errors = projection.noise + projection.estimation
    np.testing.assert_allclose(rows.projected_rmse**2, errors, rtol=1e-10)


def with_other_kinds(frame):
    days = pd.to_timedelta(np.arange(len(frame)) % 30, "D")
    laid = pd.to_datetime(frame.year.astype(str)) + days
    return frame.assign(laid=laid, deep=frame.bill_depth_mm > 18).drop(columns="year")


def test_the_package_loads_what_the_command_saves(samples):
    train, test = map(with_other_kinds, samples)
    train.to_csv("train.csv")
    moose("fit", "--outcome", OUTCOME, "--save", "saved", "train.csv")
    assert_scores_as(libmoose.Model.load("saved").project(test), test)


def test_the_command_scores_a_model_of_a_table(samples):
    train, test = map(with_other_kinds, samples)
    fit = libmoose.fit(train.drop(columns=OUTCOME), train[OUTCOME], missing="fill")
    fit.model.save("saved")
    assert_scores_as(fit.project(test), test)


def test_the_command_scores_models_of_numbers_by_name_or_position(samples):
    train, test = samples
    fit = libmoose.fit(train[NUMBERS], train[OUTCOME])
    fit.model.save("saved")
    assert_scores_as(fit.project(test[NUMBERS]), test)
    libmoose.fit(train[NUMBERS].to_numpy(), train[OUTCOME]).model.save("saved")
    assert_scores_as(fit.project(test[NUMBERS]), test[[OUTCOME, *NUMBERS]], "--outcome", OUTCOME)


def test_the_command_fills_gaps_for_a_model_that_would_refuse_them(samples):
    train, test = samples
    test = test.assign(bill_length_mm=test.bill_length_mm.mask(test.index == 3))
    for columns in (NUMBERS, [*NUMBERS, "species"]):
        fit = libmoose.fit(train[columns], train[OUTCOME])
        fit.model.save("saved")
        assert_scores_as(fit.project(test[columns], missing="fill"), test)


def test_the_command_scores_groups_that_are_no_column(samples):
    train, test = samples
    train = train[train.island != "Dream"]
    fit = libmoose.fit(train[NUMBERS], train[OUTCOME], groups=train.species + train.island)
    fit.model.save("saved")
    test = test.assign(colony=test.species + test.island)
    assert_scores_as(fit.project(test[NUMBERS], groups=test.colony), test, "--group", "colony")


def test_the_command_scores_a_monitor(samples):
    train, test = (frame.assign(rule=50 * frame.flipper_length_mm - 5800) for frame in samples)
    for columns in (NUMBERS, [*NUMBERS, "species"]):
        monitor = libmoose.monitor(train[columns], train[OUTCOME], train.rule)
        monitor.save("saved")
        assert_scores_as(monitor.project(test[columns], test.rule), test, "--predictions", "rule")
