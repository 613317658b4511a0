import errno

import pytest

from geodesic_style.runtime.errors import InputError
from geodesic_style.runtime.locks import sole_writer

fcntl = pytest.importorskip("fcntl")


def fail_with(number, monkeypatch):
    def flock(*_):
        raise OSError(number, "refused")

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.mark.filterwarnings("ignore:.*flock")
def test_a_disk_without_flock_still_takes_one_writer_at_a_time(tmp_path, monkeypatch):
    fail_with(errno.ENOSYS, monkeypatch)
    for _ in range(2):
        with sole_writer(tmp_path), pytest.raises(InputError, match="another run"):
            sole_writer(tmp_path).__enter__()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_that_refuses_locks_is_named(tmp_path, monkeypatch, number):
    fail_with(number, monkeypatch)
    with pytest.raises(InputError, match="has no file locks"), sole_writer(tmp_path):
        pass
