"""The measures, against scikit-learn and the thesis's worked examples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from facetmine.evaluation.kmeans import kmeans
from facetmine.evaluation.measures import adjusted_rand_index, contamination, label_score
from facetmine.evaluation.scoring import evaluate, is_correct
from facetmine.evaluation.truth import ResultSet, class_path
from facetmine.options import Options
from support.phrase_hits import hits_of


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=40))
def test_ari_is_scikit_learns(pairs):
    truth, found = zip(*pairs, strict=True)
    assert adjusted_rand_index(truth, found) == pytest.approx(adjusted_rand_score(truth, found))


@pytest.mark.parametrize(
    ("members", "classes", "expected"),
    [("aaaa", 3, 0), ("a", 3, 0), ("aabbcc", 3, 1), ("aaab", 2, 3 / 4), ("aaaab", 3, 4 / 8)],
)
def test_contamination(members, classes, expected):
    assert contamination(members, classes) == pytest.approx(expected)


def test_label_measures_on_the_thesiss_examples():
    assert label_score([False, False, True], 5) == pytest.approx((1, 1 / 5, 1 / 3, 1 / 3))
    assert label_score([False, True, True], 3) == pytest.approx((1, 2 / 3, 1 / 2, 5 / 6))
    assert label_score([False, False, True], 2) == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("label", "right"),
    [
        ("Cars", True),
        ("Jaguar cars", True),
        ("car Jaguar", True),
        ("MV [Motor Vehicles]", True),
        ("Sports car", False),
        ("Jaguar", False),
    ],
)
def test_a_correct_label(label, right):
    assert is_correct(label, ("car", "motor vehicle"), ("jaguar",), "en") == right


def test_a_class_is_a_list_or_text():
    expected = (("Animals",), ("Cats", "Felines"))
    assert class_path(["Animals > Cats | Felines"]) == expected
    assert class_path(["Animals", "Cats|Felines"]) == expected
    assert class_path([" > "]) == ()


@pytest.mark.parametrize("seed", range(5))
def test_kmeans_is_as_tight_as_scikit_learns(seed):
    points, _ = make_blobs(120, 6, centers=4, cluster_std=4, random_state=seed)
    found = kmeans(points, 4)
    spread = sum(((points[found == c] - points[found == c].mean(0)) ** 2).sum() for c in range(4))
    assert spread <= 1.01 * KMeans(4, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_with_fewer_distinct_points_than_clusters():
    assert len(set(kmeans(np.array([[0.0], [0], [1]]), 5))) == 2
    assert kmeans(np.zeros((3, 0)), 2).tolist() == [0, 0, 0]


def scored(rows, **options):
    texts, classes = zip(*rows, strict=True)
    labelled = ResultSet("", hits_of(*texts), [class_path([name]) for name in classes])
    return evaluate([labelled], Options(algorithm="paper", labeler="tf", **options))


def test_a_worked_example():
    rows = [("oak, elm. oak", "oak")] * 3 + [("oak, elm. oak", "bus")]
    rows += [("car, bus. car", "bus")] * 3 + [("fir", "oak"), ("car, bus", "")]
    (level,) = scored(rows)
    ari = adjusted_rand_score([0, 0, 0, 1, 1, 1, 1, 0], [0, 0, 0, 0, 1, 1, 1, 2])
    expected = {"facets": 2, "classes": 2, "coverage": 7 / 8, "ari": ari, "contamination": 3 / 8}
    expected |= {"match@1": 0.5, "match@2": 1, "p@2": 0.5, "mrr@5": 0.75, "mtrr@5": 0.75}
    assert {name: level[name] for name in expected} == pytest.approx(expected)
    assert level["kmeans_coverage"] == 1 and 0 < level["kmeans_ari"] < 1


def test_a_lower_level_is_scored_inside_the_facet_that_fits_its_class():
    a, b, z = (",".join(f"{name}{number}" for number in range(6)) for name in "abz")
    rows = [(a + ".a0", "letters > a0")] * 4 + [(b + ".b0", "letters > b0")] * 4
    rows += [("a1,b1.a2,b2.a3,b3", "")] + [(".".join([z] * 200), "last")] * 8
    top, lower = scored(rows)
    assert (top["ari"], top["match@5"]) == (1, 0)
    assert (lower["level"], lower["ari"], lower["facets"], lower["classes"]) == (2, 1, 2, 2)
    assert lower["match@1"] == 0.5  # The parent has taken one of the two names.
    flat = scored(rows, max_depth=1)[1]
    assert (flat["ari"], flat["facets"], flat["match@5"]) == (0, 0, 0)
