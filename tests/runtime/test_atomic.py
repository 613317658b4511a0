import errno

import pytest

from geodesic_style.runtime.atomic import atomic_write


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.png"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="No space"), atomic_write(path) as file:
        file.write(b"half of the")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"
