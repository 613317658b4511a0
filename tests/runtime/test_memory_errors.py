import pytest

from geodesic_style.runtime.memory import with_tile_that_fits


def failing_above_256(message):
    def work(tile):
        if tile > 256:
            raise RuntimeError(message)
        return tile

    return work


@pytest.mark.parametrize("message", ["CUDA error: out of memory", "MPS backend out of memory (…)"])
def test_every_way_of_running_out_is_retried(message):
    assert with_tile_that_fits(failing_above_256(message)) == 256


def test_other_errors_are_not_retried():
    with pytest.raises(RuntimeError, match="illegal"):
        with_tile_that_fits(failing_above_256("CUDA error: an illegal memory access"))
