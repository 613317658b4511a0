import threading

import pytest

from geodesic_style.runtime.background import in_background, reading_ahead


def test_work_goes_on_behind_the_caller_and_its_error_is_raised():
    released, done = threading.Event(), []
    with in_background() as behind:
        behind(lambda: done.append(released.wait(60)))
        released.set()
    assert done == [True]
    with pytest.raises(ZeroDivisionError), in_background() as behind:
        behind(lambda: 1 / 0)


def test_the_next_is_read_ahead_once_and_fails_only_when_it_is_taken():
    seen, ahead = [], threading.Event()

    def invert(number):
        seen.append(number)
        if not number:
            ahead.set()
        return 1 / number

    with reading_ahead(invert, [2, 0, 4]) as read:
        assert read(2) == 0.5 and ahead.wait(60)
        with pytest.raises(ZeroDivisionError):
            read(0)
        assert read(4) == 0.25
    assert seen == [2, 0, 4]
