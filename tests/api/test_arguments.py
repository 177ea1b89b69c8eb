"""Python values reach the config as they are."""

import ast
import runpy
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import median_absolute_error
from support import ROOT, config_of, table

import basefit
from basefit.api.arguments import Call
from basefit.api.spelling import override_of
from basefit.config.overrides import parse_override
from basefit.config.words import escape, map_text

ODD = ["a,b", "${seed}", "null", "x: y", " é ", 'it\'s "so"\\', "[a]", "range(3)", "a=b", "v1.2"]
TEXT = st.text(st.sampled_from("ab1 ,:=.'\"\\[]{}()$é"), max_size=6) | st.sampled_from(
    ["null", "true", "1e3"]
)


def job(*overrides, data=None, target=None, model=None, config=None, name=None):
    return Call(overrides, data, target, config, name).plan([model], multirun=False).jobs[0]


def test_odd_names_are_taken_literally_and_the_command_repeats_them():
    derive = {name: f"`{name}` * 2" for name in ODD}
    join = {"calls": {"path": "a,b.csv", "by": ["x: y"], "functions": {"v1.2": ["sum"], "a=b": "max"}}}
    settings = {"dataset": {"drop": [*ODD, 2024], "derive": derive, "join": join}, "splitter.folds": 10}
    made = job(data="my ${file}, 1.csv", target=7, config=settings | {"evaluation": "quick"}, name="a,b")
    config = made.config
    assert config.dataset.drop == (*ODD, "2024")
    assert config.dataset.derive == derive
    assert config.dataset.join["calls"].functions == {"v1.2": ("sum",), "a=b": ("max",)}
    assert (config.dataset.path, config.target.column, config.name) == ("my ${file}, 1.csv", ("7",), "a,b")
    assert (config.splitter.folds, config.evaluation.level) == (10, "quick")
    assert config_of(*made.overrides) == config


def read_back(key, values):
    return [setting.value for setting in parse_override(override_of(key, values), True, list, list)]


@settings(max_examples=60)
@given(st.lists(st.lists(TEXT, max_size=3), min_size=1, max_size=2), st.dictionaries(TEXT, TEXT, max_size=2))
def test_any_words_read_back(names, mapping):
    assert read_back("dataset.drop", names) == map_text(names, escape)
    assert read_back("dataset.derive", [mapping]) == [map_text(mapping, escape)]


@settings(max_examples=60)
@given(st.lists(TEXT | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False), max_size=3))
def test_any_parameter_reads_back(values):
    assert repr(read_back("model.params.x", [values])) == repr([map_text(values, escape)])


@pytest.mark.parametrize(
    ("overrides", "arguments"),
    [
        (["target.column=a"], {"target": "b"}),
        (["splitter.folds=3"], {"config": {"splitter": {"folds": 4}}}),
        ([], {"config": {"splitter.folds": 3, "splitter": {"folds": 4}}}),
        (["model=tree"], {"model": "linear"}),
        (["model=tree"], {"model": Ridge()}),
        (["model.params={alpha:1}"], {"model": Ridge(alpha=2)}),
        ([], {"data": "a.csv", "config": {"dataset.path": "b.csv"}}),
        ([], {"data": table(), "config": {"dataset.path": "b.csv"}}),
        ([], {"name": "a", "config": {"name": "b"}}),
    ],
)
def test_a_setting_with_two_values_is_refused(overrides, arguments):
    with pytest.raises(basefit.BasefitError, match="given twice"):
        job(*overrides, **arguments)


def test_a_setting_may_be_repeated_and_the_last_string_wins():
    config = job("target.column=[y]", "seed=1", "seed=2", "model=linear", target="y", model="linear").config
    assert (config.target.column, config.seed, config.model.name) == (("y",), 2, "linear")


def test_a_function_goes_by_its_public_path():
    config = job(config={"evaluation": {"metric": median_absolute_error}}).config
    assert config.evaluation.metric == "sklearn.metrics.median_absolute_error"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": {"dataset.prepare": lambda rows: rows}}, "with def"),
        ({"config": {"evaluation.metric": partial(median_absolute_error)}}, "with def"),
        ({"config": {"model.transformer": Ridge()}}, "returns the transformer"),
        ({"config": {"splitter": {"fold": 3}}}, "splitter.folds"),
        ({"config": {"dataset.group": ["a", "b"]}}, "takes one value"),
        ({"config": {"dataset.join.calls.path": table()}}, "Write the table to a file"),
        ({"config": {"model": Ridge()}}, "as model="),
        ({"config": ["seed=1"]}, "must be a mapping"),
        ({"model": Ridge}, r"Pass an instance: Ridge\(\)"),
        ({"model": "liner"}, "linear"),
        ({"model": ["linear", "tree"]}, "basefit.sweep"),
        ({"data": [1, 2]}, "pandas or polars"),
    ],
)
def test_bad_arguments_are_refused_with_the_fix(arguments, message):
    with pytest.raises(basefit.BasefitError, match=message):
        basefit.run(**arguments)


def test_the_typed_keys_are_current():
    generated = runpy.run_path(str(ROOT / "docs/generate_keys.py"))["source"]()
    stored = (ROOT / "src/basefit/api/keys.py").read_text(encoding="utf-8")
    assert ast.dump(ast.parse(generated)) == ast.dump(ast.parse(stored))
