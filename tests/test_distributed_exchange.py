"""The rule by which replicas' changes travel and are merged."""

import numpy as np
import pytest
import twins

from fastwv import Word2Vec
from fastwv._native import changes as native
from fastwv.corpus import Piece
from fastwv.distributed import replica
from fastwv.distributed.merging import Changes, Curvature, merge
from fastwv.training.plan import plan_training
from fastwv.training.settings import Run


def every_row(matrix):
    return np.arange(len(matrix), dtype=np.int32)


def packed(matrix):
    return Changes(*native.pack(matrix.astype(np.float32), None, every_row(matrix)))


def unpacked(changes, rows):
    matrix = np.zeros((rows, changes.steps.shape[1]))
    matrix[changes.places] = changes.scales[:, None] * changes.steps
    return matrix


@pytest.mark.parametrize("dim", [1, 7, 100])
def test_only_changed_rows_travel_and_arrive_within_half_a_step(dim):
    rng = np.random.default_rng(dim)
    before = rng.normal(size=(50, dim)).astype(np.float32)
    now = before.copy()
    now[::3] += rng.normal(size=(17, dim)) * np.logspace(-3, 3, 17)[:, None]
    rows = rng.permutation(50)[:40].astype(np.int32)
    places, scales, steps = native.pack(now, before, rows)
    changed = rows[places]
    assert changed.tolist() == [row for row in rows if row % 3 == 0]
    change = (now - before)[changed]
    np.testing.assert_allclose(scales, np.abs(change).max(axis=1) / 127, rtol=1e-6)
    assert np.abs(steps - change / scales[:, None]).max() <= 0.501

    expected, copy = before.copy(), np.zeros_like(before)
    expected[changed] += scales[:, None] * steps
    native.apply(before, copy, changed, scales, steps)
    np.testing.assert_allclose(before, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(copy[changed], before[changed])
    assert not np.delete(copy, changed, axis=0).any()


def test_a_ruined_row_is_not_dropped():
    changes = packed(np.array([[0, np.nan], [0, 0], [np.inf, 1]]))
    assert changes.places.tolist() == [0, 2]
    assert not np.isfinite(changes.scales).any()


def test_changes_that_do_not_fit_are_refused():
    matrix = np.ones((3, 4), np.float32)
    (rows, scales, steps), sizes = packed(matrix), np.zeros((3, 2))
    for call in (
        lambda: native.pack(matrix, None, rows + 1),
        lambda: native.pack(matrix, matrix[:2], rows),
        lambda: native.add(matrix, sizes, rows - 1, scales, steps),
        lambda: native.add(matrix, sizes, rows, scales[:2], steps),
        lambda: native.add(matrix, sizes[:2], rows, scales, steps),
        lambda: native.damp(matrix, sizes, scales[:2], matrix[:2], scales),
        lambda: native.damp(matrix, sizes, scales, matrix, scales),
        lambda: native.apply(matrix, matrix[:2], rows, scales, steps),
    ):
        with pytest.raises(ValueError, match=r"outside|differ|do not fit"):
            call()


def steep_and_flat(dim=20):
    """Partners that share the first axis, and spread a little over the others."""
    partners = np.random.default_rng(0).normal(0, 0.01, (4000, dim)).astype(np.float32)
    partners[:, 0] = 3
    return partners


def test_curvature_follows_the_partners_second_moments():
    directions, along = Curvature.of(steep_and_flat())
    assert abs(directions[along[:-1].argmax(), 0]) == pytest.approx(1, abs=1e-4)
    assert along.max() == pytest.approx(9, rel=1e-3)
    np.testing.assert_allclose(np.sort(along)[:-1], 1e-4, rtol=0.2)
    assert not Curvature.of(np.zeros((5, 3), np.float32)).along.any()


@pytest.mark.usefixtures("kernel_set")
@pytest.mark.parametrize("dim", [1, 5, 8, 33, 300])
def test_a_merge_equals_its_twin(dim):
    rng = np.random.default_rng(dim)
    partners = rng.normal(size=(400, dim)) * np.logspace(0, -2, dim)
    directions, along = curvature = Curvature.of(partners.astype(np.float32))
    effort = np.logspace(-5, 6, 60, dtype=np.float32)
    parts = [packed(rng.normal(size=(60, dim)) * rng.integers(3, size=(60, 1))) for _ in range(3)]
    changes = np.array([unpacked(part, 60) for part in parts])
    expected = changes.sum(axis=0)
    for row, lengths in enumerate(np.linalg.norm(changes, axis=2).T):
        if lengths.any():
            replicas = lengths.sum() ** 2 / (lengths**2).sum()
            ways = np.maximum(effort[row] * along.astype(np.float64), 1e-30)
            *steep, flat = twins.merge_factor(ways / replicas, ways)
            shared = directions @ expected[row]
            expected[row] = (shared * steep) @ directions + flat * (
                expected[row] - shared @ directions
            )
    error = unpacked(merge(parts, effort, curvature), 60) - expected
    assert (np.abs(error).max(axis=1) <= np.abs(expected).max(axis=1) / 240).all()


def test_one_row_is_averaged_where_steep_and_summed_where_flat():
    change = np.ones((1, 20))
    merged = merge([packed(change)] * 8, np.float32([45]), Curvature.of(steep_and_flat()))
    steep, *flat = unpacked(merged, 1)[0]
    assert steep == pytest.approx(1, rel=0.05)
    np.testing.assert_allclose(flat, 8, rtol=0.02)


def test_a_row_that_one_replica_changed_keeps_its_whole_change():
    change = np.ones((1, 20))
    parts = [packed(change), *[packed(0 * change)] * 7]
    merged = merge(parts, np.float32([1e6]), Curvature.of(steep_and_flat()))
    np.testing.assert_allclose(unpacked(merged, 1), change, rtol=0.01)


@pytest.mark.parametrize("replicas", [2, 8, 16])
def test_a_merge_ends_near_where_one_machine_would_on_a_quadratic_loss(replicas):
    partners = steep_and_flat().astype(np.float64)
    slopes, axes = np.linalg.eigh(partners.T @ partners / len(partners))
    effort = np.logspace(-2, 8, 23, dtype=np.float32)

    def moved(effort):  # By gradient flow, towards an optimum that is 1 away on each axis.
        return -np.expm1(-np.outer(effort, slopes)) @ axes.T

    merged = merge([packed(moved(effort / replicas))] * replicas, effort, Curvature.of(partners))
    error = (unpacked(merged, len(effort)) - moved(effort)) @ axes
    assert np.abs(error).max() < 0.15


def test_no_direction_overshoots_so_far_that_merges_would_oscillate():
    slopes = 1 / np.arange(1, 301)  # A real spectrum falls off as slowly.
    partners = np.diag(np.sqrt(300 * slopes)).astype(np.float32)
    effort = np.logspace(-2, 6, 33, dtype=np.float32)
    moved = -np.expm1(-np.outer(effort / 32, slopes))
    merged = merge([packed(moved)] * 32, effort, Curvature.of(partners))
    assert unpacked(merged, len(effort)).max() < 2.2


def workload_for(words, **settings):
    model = Word2Vec(sg=1, min_count=1, **settings)
    model.build_vocab_from_freq(dict(enumerate(int(words / 12) // np.arange(1, 100_001) + 1)))
    run = Run(model.epochs, 0.025, 0, int(words), int(words) // 20)
    return model._examples(model._sgd_settings(), run).workload(run), run


def plan_for(words, actors, **settings):
    return plan_training(*workload_for(words, **settings), actors=actors).exchange


def test_the_slope_is_that_of_the_objective():
    def slopes(**settings):
        workload, _ = workload_for(2e7, **settings)
        return {name: workload.slope(name) for name in workload.matrices}

    assert slopes(hs=1, negative=0) == {"nodes": 1 / 4, "words": 1 / 4}
    assert slopes(negative=9) == pytest.approx({"outputs": 0.09, "words": 0.09})
    assert 0.09 < slopes(hs=1, negative=9)["words"] < 1 / 4


def test_common_rows_are_exchanged_more_often_and_all_after_a_leg():
    plan = plan_for(2e7, 8)
    for name, tiers in plan.tiers.items():
        due = np.array([plan.due(name, round_) for round_ in range(plan.rounds)])
        merges = (np.argsort(tiers.rows)[:, None] < due).sum(axis=1)
        assert (merges[0], merges[-1]) == (plan.rounds, plan.legs)
        assert (np.diff(merges) <= 0).all()
        assert (due[plan.rounds_per_leg - 1 :: plan.rounds_per_leg] == 100_000).all()


def test_rounds_grow_in_number_with_the_actors_and_the_text():
    assert plan_for(2e7, 2).rounds < plan_for(2e7, 8).rounds < plan_for(1e11, 8).rounds
    assert plan_for(2e7, 8, epochs=1).rounds > plan_for(2e7, 8).rounds


@pytest.mark.parametrize("lengths", [[3] * 1000, [0, 5, 0, 0, 7, 0], [50_000], [2, 9000, 2], []])
def test_rounds_take_every_token_once_and_cut_only_long_sentences(lengths):
    offsets = np.cumsum([0, *lengths])
    text = Piece(np.arange(offsets[-1], dtype=np.int32), offsets, np.zeros(1, np.int32))
    parts = [replica._part_of(text, part, 16) for part in range(16)]
    sentences = [s for part in parts for s in np.split(part.ids, part.offsets) if len(s)]
    assert [token for sentence in sentences for token in sentence] == text.ids.tolist()
    starts = {sentence[0] for sentence in sentences}
    assert starts >= set(offsets) - {offsets[-1]}
    assert all(np.diff(offsets)[offsets.searchsorted(s) - 1] > 1000 for s in starts - set(offsets))
    assert max(len(part.ids) for part in parts) <= offsets[-1] / 16 + 1025
