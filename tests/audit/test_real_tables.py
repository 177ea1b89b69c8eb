"""Public tables whose leaks are known."""

import pytest
from support import setup_of

from basefit.audit.run import audit

GRADES = "aroma flavor aftertaste acidity body balance uniformity clean_cup sweetness cupper_points"
ADULT = "age,work,weight,education,years,marital,job,relation,race,sex,gain,loss,hours,country,income"


@pytest.fixture
def found(real_table):
    def run(name, target, *overrides):
        setup = setup_of(None, f"dataset.path={real_table(name)}", f"target.column={target}", *overrides)
        return [finding for finding in audit(setup).findings if finding.level != "info"]

    return run


def columns(findings, check):
    return [set(finding.columns) for finding in findings if finding.check == check]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "leak"),
    [
        ("titanic_seaborn", "survived", "alive"),
        ("bike_hourly", "cnt", "casual registered"),
        ("cta_ridership", "total_rides", "bus rail_boardings"),
        ("coffee_ratings", "total_cup_points", GRADES),
        ("housing_chinese", "价格（套/万元）", "单价（元/m2） 房间规模（m2）"),
        ("mice_protein", "class", "Genotype Treatment Behavior label"),
    ],
)
def test_known_leaks_are_named_together(found, name, target, leak):
    findings = found(name, target)
    assert columns(findings, "target_leak") == [set(leak.split())]
    assert all("sex" not in finding.columns for finding in findings)


@pytest.mark.slow
def test_titanic_leaks_by_boat_and_body_and_never_by_sex(found):
    findings = found("titanic3", "survived")
    assert columns(findings, "target_leak") == [{"boat"}]
    assert columns(findings, "suspicious_feature") == [{"body"}]


@pytest.mark.slow
def test_bike_rentals_have_an_undeclared_time(found):
    findings = found("bike_hourly", "cnt", "dataset.drop=[casual,registered]")
    assert [(finding.check, finding.columns) for finding in findings] == [("undeclared_time", ("dteday",))]


@pytest.mark.slow
def test_parkinsons_has_an_undeclared_group(found):
    assert columns(found("parkinsons_telemonitoring", "total_UPDRS"), "undeclared_group") == [{"subject#"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    "table",
    [
        ("iris", "species", "dataset.header=false", "dataset.names=[a,b,c,d,species]"),
        ("breast_cancer", "diagnosis"),
        ("diamonds", "price"),
        ("ames_house_prices", "SalePrice"),
        ("adult", "income", "dataset.header=false", f"dataset.names=[{ADULT}]"),
    ],
    ids=lambda table: table[0],
)
def test_strong_honest_features_raise_nothing(found, table):
    assert found(*table) == []
