import inspect
import sys

import pytest
import torch

from geodesic_style.runtime.errors import StyleError
from geodesic_style.runtime.imports import lazy_import


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "some_library.py"
    sys.modules.pop("some_library", None)


def test_a_library_is_imported_at_its_first_use(source):
    source.write_text("answer = 42")
    library = lazy_import("some_library", "some-library")
    inspect.unwrap(library)
    assert "some_library" not in sys.modules
    assert library.answer == 42


@pytest.mark.parametrize("error", ["ImportError", "OSError", "RuntimeError", "AttributeError"])
def test_a_broken_library_names_its_cause_and_its_repair(source, error):
    source.write_text(f"raise {error}('no libthing.dll')")
    with pytest.raises(
        StyleError, match=r"no libthing\.dll.*-m pip install .*some-library"
    ) as caught:
        lazy_import("some_library", "some-library").answer  # noqa: B018
    assert sys.executable in str(caught.value)


def test_a_library_that_is_first_used_on_the_meta_device_keeps_its_values(source):
    source.write_text("import torch; table = torch.ones(3)")
    with torch.device("meta"):
        assert lazy_import("some_library", "some-library").table.is_cpu
