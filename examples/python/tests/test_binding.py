"""What the binding itself must get right: inputs, lifetimes, threads and signals."""

import copy
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest

import libmoose


def long_fit(**options):
    """Many rows in little memory: overlapping windows on one series."""
    series = np.random.default_rng(2).normal(size=1_000_041)
    windows = np.lib.stride_tricks.sliding_window_view(series, 42)
    return libmoose.fit(windows[:, :-1], windows[:, -1], **options)


def unaligned(x):
    records = np.zeros(len(x), [("flag", "u1"), ("row", "f8", x.shape[1])])
    records["row"] = x
    return records["row"]


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        unaligned,
        np.ma.masked_invalid,
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.float32),
        lambda x: x.astype(int),
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: pd.DataFrame(x).convert_dtypes(),
    ],
)
def test_every_form_of_input_gives_one_result(convert, data, close):
    x = np.round(10 * data.x)
    expected = np.linalg.lstsq(np.c_[np.ones(60), x], data.y, rcond=None)[0]
    close(libmoose.fit(convert(x), data.y).coefficients, expected)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, pd.DataFrame, np.flipud])
def test_float64_is_not_copied(convert):
    table = np.random.default_rng(3).normal(size=(100_000, 4))
    x = convert(table[:, 1:])
    tracemalloc.start()
    libmoose.fit(x, table[:, 0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000


def test_data_frames_are_matched_by_name(data, close):
    names = list("abcd")
    fit = libmoose.fit(pd.DataFrame(data.x, columns=names), pd.Series(data.y))
    test = pd.DataFrame(data.test, columns=names).assign(note="text").iloc[:, ::-1]
    expected = fit.predict(data.test)
    close(fit.project(test).predictions, expected)
    close(copy.deepcopy(fit.model).predict(test), expected)
    close(fit.model.scorer().score(test.iloc[0]).prediction, expected[0])
    with pytest.raises(ValueError, match=r"lacks the training columns \['b'\]"):
        fit.project(test.drop(columns="b"))


@pytest.mark.parametrize(
    "x, y, options, error, message",
    [
        ([1, 2, np.nan], [1, 2, 3], {}, libmoose.InputError, r"x\[2\]\[0\] is NaN"),
        (np.ma.masked_equal([1, 2, 3], 3), [1, 2, 3], {}, libmoose.InputError, "NaN"),
        (pd.array([1, 2, None]), [1, 2, 3], {}, (TypeError, ValueError), "NA|NaN"),
        ([1, 2, 3], [1, 2], {}, libmoose.InputError, "y has 2 rows"),
        ([1, 2], [[1, 2], [3, 4]], {}, ValueError, "must be one column"),
        ([1j, 2], [1, 2], {}, TypeError, "not real numbers"),
        (pd.Series(["a", "b"], name="town"), [1, 2], {}, TypeError, "column 'town'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], {}, ValueError, "named 'a'"),
        (pd.Series([1, 2]), pd.Series([1, 2], [1, 0]), {}, ValueError, "indexes differ"),
        ([1, 2], [1, 2], {"threads": -1}, ValueError, "threads must be from 0"),
        ([1, 2], [1, 2], {"ridge": -1}, libmoose.InputError, "penalty"),
        ([1, 2], [1, 2], {"rigde": 1}, TypeError, "unexpected keyword 'rigde'"),
    ],
)
def test_bad_input_raises_with_its_cause(x, y, options, error, message):
    with pytest.raises(error, match=message):
        libmoose.fit(x, y, **options)


def test_an_unknown_choice_lists_the_known_ones(data):
    with pytest.raises(ValueError, match="'rohlfs', 'classical', 'shrunk'"):
        libmoose.fit(data.x, data.y).project(data.test, estimator="best")


def test_arrays_keep_their_handle_alive_and_no_longer(data):
    fit = libmoose.fit(data.x, data.y)
    alive, slopes = weakref.ref(fit), fit.model.coefficients[1:]
    del fit
    gc.collect()
    assert alive() is not None
    with pytest.raises(ValueError, match="read-only"):
        slopes[0] = 0
    del slopes
    assert alive() is None


@pytest.mark.parametrize("kind", [libmoose.Fit, libmoose.Polynomial, libmoose.CrossValidation])
def test_calling_a_class_of_results_names_the_function_that_makes_them(kind):
    with pytest.raises(TypeError, match=r"Made by \w+\(\)"):
        kind(3)


def test_fold_labels_must_be_aligned_and_present(data, close):
    x, folds = pd.DataFrame(data.x), pd.Series(list("abc") * 20)
    found = libmoose.candidates(x, data.y)
    close(found.cross_validate(folds).mse, found.cross_validate(np.arange(60) % 3).mse)
    with pytest.raises(ValueError, match="indexes differ"):
        found.cross_validate(folds.sort_values())
    for labels in (["a", None] * 30, pd.Series(["a", None] * 30, dtype="string"), [1, np.nan] * 30):
        with pytest.raises(ValueError, match="missing label"):
            found.cross_validate(labels)


def test_a_handle_cannot_be_duplicated(data):
    with pytest.raises(TypeError, match="cannot be pickled"):
        copy.copy(libmoose.ridge_path(data.x, data.y))


def test_progress_runs_to_one_and_an_exception_cancels():
    fractions = []
    long_fit(progress=fractions.append)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        long_fit(progress=lambda fraction: 1 / (fraction < 0.2))


def test_ctrl_c_cancels_and_other_threads_run_meanwhile():
    # Hours of work, unless the timer's thread gets the GIL and its signal is heeded.
    rows = np.broadcast_to(np.arange(41.0), (10**11, 41))
    stream = libmoose.Stream(40)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        stream.feed(rows[:, 1:], rows[:, 0])
    signal.signal(signal.SIGINT, previous)
    assert stream.rows == 0


def test_watching_for_ctrl_c_seldom_takes_the_gil():
    def count_resumptions(frame, event, _):
        resumptions.append(event == "call" and frame.f_code.co_name == "_watch")

    resumptions, start = [], time.monotonic()
    sys.setprofile(count_resumptions)
    long_fit()
    sys.setprofile(None)
    # Beside the timed ones: the start, the first and last reports, and the close.
    assert 2 <= sum(resumptions) <= 4 + (time.monotonic() - start) / 0.05


def test_loaded_results_know_their_estimator_and_predictors(data):
    saved = libmoose.fit(data.x, data.y).project(data.test, estimator="rohlfs").to_bytes()
    assert libmoose.Projection.from_bytes(saved).estimator == "rohlfs"
    saved = libmoose.Stream(3).to_bytes()
    assert libmoose.Stream.from_bytes(saved).predictors == 3
    with pytest.raises(ValueError, match="2 names for 3 predictors"):
        libmoose.Stream.from_bytes(saved, ["a", "b"])


def test_the_gil_is_released_on_any_thread():
    # With a long switch interval, this thread runs only when the other gives up the GIL.
    x = np.random.default_rng(4).normal(size=(1_000_000, 9))
    state, seen = ["before"], set()

    def work():
        state[0] = "during"
        libmoose.fit(x[:, 1:], x[:, 0], threads=1)
        state[0] = "after"

    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    thread = threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        seen.add(state[0])
        time.sleep(0.0001)
    sys.setswitchinterval(interval)
    assert "during" in seen


def press_with_threads(_):
    return long_fit(threads=2).press


def test_forked_children_fit_after_the_parent_used_threads():
    expected = press_with_threads(None)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(press_with_threads, range(2)).get(timeout=120) == [expected] * 2
