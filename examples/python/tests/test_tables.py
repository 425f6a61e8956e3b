"""Data frames with categories, text, dates and gaps give what pandas's own designs give."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import libmoose

SAVED = Path(__file__).resolve().parents[3] / "tests" / "data" / "saved"


@pytest.fixture
def homes():
    rng = np.random.default_rng(2)
    x = pd.DataFrame(
        {
            "area": rng.normal(size=200),
            "sold": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=200), "D"),
            "town": rng.choice(list("dcba"), 200),
            "grade": pd.Categorical(rng.integers(3, size=200), [5, 2, 1, 0]),
            "id": [f"no. {i}" for i in range(200)],
        }
    )
    plain = x.drop(columns="id").astype({"grade": str})
    plain["sold"] = (x.sold - pd.Timestamp("1970")).dt.total_seconds()
    design = pd.get_dummies(plain, drop_first=True, prefix_sep="=").astype(float)
    y = design @ [1, 0, 2, -1, 3, 0, 0] + rng.normal(size=200)
    return SimpleNamespace(x=x, y=y, design=design, w=rng.uniform(1, 3, 200))


def test_a_frame_gives_the_fit_and_projection_of_its_dummies(homes, close):
    fit, plain = (libmoose.fit(x, homes.y, homes.w) for x in (homes.x, homes.design))
    assert fit.model.names == plain.model.names
    assert plain.model.encoding is None
    close(fit.coefficients, plain.coefficients)
    close(fit.press, plain.press)
    test = homes.x[:30].drop(columns="id").assign(note="text").iloc[:, ::-1]
    close(fit.project(test).errors, plain.project(homes.design[:30]).errors)
    close(fit.predict(homes.x.to_numpy()), plain.fitted)
    close(fit.jackknife_plus(test), plain.jackknife_plus(homes.design[:30]))
    close(fit.model.hat(test, test), plain.model.hat(homes.design[:30], homes.design[:30]))


def test_the_encoding_says_what_it_did(homes, close):
    model = libmoose.fit(homes.x, homes.y).model
    encoding = model.encoding
    assert list(encoding.left_out) == ["id"]
    assert "'id' is left out: most rows have a text of their own" in repr(model)
    assert encoding.columns["town"][:3] == ("categories", "used", 0)
    assert encoding.columns["grade"].levels == 3
    assert "missing  error" in repr(encoding)
    close(encoding.design(homes.x), homes.design)
    counts = encoding.count(homes.x[:3].assign(town=["a", "new", None]))
    assert counts["town"] == (1, 1)


def test_the_order_of_rows_and_levels_does_not_matter(homes, close):
    x = homes.x.assign(town=[*homes.x.town[:-2], "y", "z"], area=homes.x.area.mask(homes.y > 4))
    other = x.astype({"town": pd.CategoricalDtype(list("zcadby"))})[::-1]
    fits = [libmoose.fit(t, homes.y[t.index], missing="fill") for t in (x, other)]
    test = x[:4].assign(town=["a", "z", "new", None])
    close(fits[0].coefficients, fits[1].coefficients, 1e-7)
    close(fits[0].project(test).errors, fits[1].project(test).errors, 1e-7)
    assert np.isfinite(fits[0].press)


def test_every_other_call_takes_the_frame_as_its_dummies(homes, close):
    def results(x):
        guesses = homes.design["area"]
        monitor = pickle.loads(pickle.dumps(libmoose.monitor(x, homes.y, guesses)))
        return [
            libmoose.cross_validate(x, homes.y, folds=5).mse,
            libmoose.ridge_path(x, homes.y, standardise=True).fit().project(x).mse,
            monitor.project(x[:50], guesses[:50]).mse,
            *monitor.scorer().score(x.iloc[3], 0.5),
            *libmoose.fit(x, homes.y).model.scorer().values(x.iloc[3].to_dict(), 2.0),
            *libmoose.fit(x, homes.y).model.scorer("shrunk").score(list(x.iloc[4])),
            libmoose.fit(x, homes.y, groups=np.arange(200) % 7).project(x, groups=[1] * 200).mse,
        ]

    close(results(homes.x), results(homes.design), 1e-7)


def test_a_search_takes_a_category_whole_and_by_its_name(homes, close):
    found = libmoose.candidates(homes.x, homes.y, forced="grade")
    blocks = [0, 1, 2, 2, 2, 3, 3]
    plain = libmoose.candidates(homes.design, homes.y, blocks=blocks, forced="grade=1")
    close(found.values("bic"), plain.values("bic"))
    close(found.project(homes.x[:20]), plain.project(homes.design[:20]))
    close(found.validate(homes.x, homes.y).mse, plain.validate(homes.design, homes.y).mse)
    best = found.select("bic")
    assert found.columns(best) == ["area", "town", "grade"]
    model = libmoose.Model.from_bytes(found.fit(best).model.to_bytes())
    close(model.predict(homes.x), plain.fit(best).fitted)
    joined = libmoose.candidates(homes.x, homes.y, strategy=[["town"]], blocks=list("abbcd"))
    assert joined.columns(0) == ["sold", "town"]


@pytest.mark.parametrize("form", [lambda x: x, np.asarray])
def test_gaps_are_refused_filled_or_dropped(form, homes, close):
    x = homes.design[["area", "town=b"]].mask(np.arange(400).reshape(200, 2) % 14 == 0)
    y = homes.y.mask(homes.y.index == 5)
    for call in (libmoose.fit, libmoose.cross_validate, libmoose.candidates, libmoose.ridge_path):
        with pytest.raises(libmoose.InputError, match='missing="fill" or missing="drop"'):
            call(form(x), y)
    whole = x.area.notna() & y.notna()
    fit, plain = libmoose.fit(form(x), y, missing="drop"), libmoose.fit(x[whole], y[whole])
    close(fit.residuals[whole], plain.residuals)
    projection = fit.project(form(x))
    assert (np.isnan(projection.predictions) == x.area.isna()).all()
    close(projection.mse, plain.project(x.dropna()).mse)
    assert np.isnan(fit.model.scorer().score([np.nan, 1]).prediction)

    filled = x.fillna(x[y.notna()].mean()).assign(gap=x.area.isna()).iloc[:, [0, 2, 1]]
    fit = libmoose.fit(form(x), y, missing="fill")
    close(fit.fitted, libmoose.fit(filled.drop(5), y.drop(5)).predict(filled))


def test_a_model_of_plain_numbers_can_be_told_to_take_gaps(data, close):
    fit, test = libmoose.fit(data.x, data.y), data.test.copy()
    test[2, 3] = np.nan
    for call in (fit.predict, fit.project):
        with pytest.raises(libmoose.InputError, match='missing="fill"'):
            call(test)
    assert fit.project(test, missing="drop").observations == 6
    expected = fit.predict(data.test)
    expected[2] = libmoose.fit(data.x[:, :3], data.y).predict(test[2:3, :3])[0]
    close(fit.predict(test, missing="fill"), expected)


def test_many_levels_are_pooled_unless_a_ridge_or_other_groups_forbid_it(close):
    rng = np.random.default_rng(3)
    codes = rng.integers(150, size=900)
    x = pd.DataFrame({"shop": [f"shop {code}" for code in codes], "z": rng.normal(size=900)})
    y = rng.normal(size=150)[codes] + x.z + rng.normal(size=900)
    test = x[:4].assign(shop=["shop 1", "new", "new", "newer"])
    expected = libmoose.fit(x[["z"]], y, groups=x.shop).project(test, groups=test.shop)
    model = pickle.loads(pickle.dumps(libmoose.fit(x, y))).model
    close(model.project(test).mse_interval(), expected.mse_interval(), 1e-7)
    named = libmoose.fit(x.assign(shop=codes), y, groups="shop")
    close(named.project(test.assign(shop=[1, 200, 200, 300])).errors, expected.errors, 1e-7)
    assert libmoose.fit(x, y, ridge=1).model.effects is None
    assert libmoose.fit(x, y, groups=codes % 2).model.groups == 2


def test_the_error_of_new_levels_and_gaps_is_right_on_average():
    rng = np.random.default_rng(4)
    totals = np.zeros((2, 2))
    for _ in range(100):
        codes, z = np.arange(330) // 15, rng.normal(size=(330, 2)) @ [[1, 1], [0, 1]]
        y = 2 * rng.normal(size=22)[codes] + z @ [2, 1] + rng.normal(size=330)
        x = pd.DataFrame(z).assign(town=pd.Categorical(codes))
        train, new = (codes < 12) & (np.arange(330) % 3 > 0), codes >= 12
        x.loc[~train & ~new, 0] = np.nan
        projection = libmoose.fit(x[train], y[train], missing="fill").project(x)
        for total, rows in zip(totals, (new, ~train & ~new), strict=True):
            total += (
                np.mean((y - projection.predictions)[rows] ** 2),
                projection.errors[rows].mean(),
            )
    np.testing.assert_allclose(totals[:, 0] / totals[:, 1], 1, atol=0.2)


def test_a_model_saved_from_c_takes_a_frame():
    model = libmoose.Model.load(SAVED / "model-2-table")
    days = pd.to_datetime([1, 4, 1, 4, 2, 1, 3, 5, 6, 2], unit="s")
    ages = [2, 7, None, 8, 2, 8, 1, None, 2, 8]
    x = pd.DataFrame({"town": [*"abababc", None, None, "a"], "age": ages, "day": days})
    fit = libmoose.fit(x, [3, 1, 4, 1, 5, 9, 2, 6, 5, 3], missing="fill")
    np.testing.assert_allclose(model.predict(x), fit.fitted)


def test_later_dates_may_be_iso_text(homes, close):
    fit = libmoose.fit(homes.x, homes.y)
    close(fit.predict(homes.x.astype({"sold": str})), fit.fitted)
    with pytest.raises(TypeError, match=r"'sold' held dates in training.*1/2/2020"):
        fit.predict(homes.x.assign(sold="1/2/2020"))


def test_truth_values_match_their_text_in_any_case(close):
    fit = libmoose.fit(pd.DataFrame({"pool": ["TRUE", "FALSE"] * 2}), [5, 1, 7, 3])
    close(fit.predict(pd.DataFrame({"pool": [False, True]})), [2, 6])


def test_bad_tables_raise_with_their_cause(homes):
    fit = libmoose.fit(homes.x, homes.y)
    stray = homes.x.assign(area=[*map(str, range(199)), "?"])
    for call, error, message in [
        (lambda: libmoose.fit(stray, homes.y), TypeError, r"'area' holds numbers, and also '\?'"),
        (lambda: libmoose.fit(homes.x, homes.y, missing="omit"), ValueError, "'fill', 'drop'"),
        (lambda: libmoose.fit(homes.x, [1, 2]), libmoose.InputError, "y has 2 rows"),
        (lambda: libmoose.fit(homes.x, homes.y, groups="street"), ValueError, "no column 'street'"),
        (lambda: fit.predict(homes.x.drop(columns="town")), ValueError, r"lacks .* \['town'\]"),
        (lambda: fit.predict(homes.x.assign(sold=1)), TypeError, "'sold' holds numbers"),
        (lambda: fit.predict(homes.design.to_numpy()), ValueError, "7 columns, but had 5"),
        (lambda: fit.project(homes.x.assign(town=None)), libmoose.InputError, 'missing="fill"'),
    ]:
        with pytest.raises(error, match=message):
            call()
