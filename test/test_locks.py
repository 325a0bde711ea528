"""The locks in requirements/, as pip reads them on each Python."""

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmark.common import ROOT


def pins(file, version):
    python = {"python_version": version, "python_full_version": f"{version}.0"}
    lines = (ROOT / "requirements" / file).read_text().splitlines()
    return [
        (canonicalize_name(each.name), each.specifier)
        for each in (Requirement(line) for line in lines if not line.startswith("#"))
        if each.marker is None or each.marker.evaluate(python)
    ]


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_each_python_gets_one_pin_of_everything(version):
    locked = dict(both := pins("run.txt", version) + pins("dev.txt", version))
    assert len(set(both)) == len(locked)
    for name, wanted in pins("run.in", version) + pins("dev.in", version):
        assert next(iter(locked[name])).version in wanted
    assert ("backports-zstd" in locked) == (version != "3.14")  # It refuses 3.14.
