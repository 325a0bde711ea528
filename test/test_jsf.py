"""EdgeTech JSF, written from its specification. Each file shows the disc of the XTF tests."""

import pytest
from pytest import approx
from test_georeferencing import PLATE, PLATE_M, disc, survey

from benchmark.jsf_writer import CRS, write_jsf
from sonar_core import geodesy
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import Ping
from sonar_core.readers import open_source
from sonar_core.readers.folder import inputs_in

READINGS = list(survey(60, 12, crab_deg=0))


@pytest.mark.parametrize(
    "form",
    [{}, {"analytic": True}, {"in_situation_messages": True}, {"layback_m": 30}, {"sample0": 50}],
    ids=str,
)
def test_each_form_puts_the_disc_in_its_place(tmp_path, form):
    write_jsf(tmp_path / "a.JSF", READINGS, **form)
    source = open_source(tmp_path / "a.JSF")
    centre, widths = disc(source.frames())
    assert geodesy.reproject(centre, source.crs, CRS) == approx(PLATE, abs=0.2)
    assert widths == approx([PLATE_M] * 2, abs=0.2)
    assert inputs_in(tmp_path) == [tmp_path / "a.JSF"]


@pytest.mark.parametrize(("frequency", "brightest"), [("high", 1000), ("900", 1000), ("120", 100)])
def test_a_subsystem_is_chosen_and_its_weights_are_undone(tmp_path, frequency, brightest):
    write_jsf(tmp_path / "a.jsf", READINGS[:40])
    source = open_source(tmp_path / "a.jsf", None, RecordingConfig(frequency=frequency))
    pings = [each for each in source.readings() if isinstance(each, Ping)]
    assert [each.samples.max() for each in pings] == [brightest] * 20
    assert pings[2].time_s == approx(1.7e9 + 100.08, abs=1e-3, rel=0)


def test_a_cut_file_keeps_its_whole_pings(tmp_path, caplog):
    write_jsf(path := tmp_path / "a.jsf", READINGS[:40])
    path.write_bytes(path.read_bytes()[: -2 * 1456 - 9])
    assert open_source(path).describe()["pings"] == "9 port, 9 starboard"
    assert "a.jsf: damaged or cut off" in caplog.text


@pytest.mark.parametrize(
    ("name", "maker"), [("R1.DAT", "Humminbird"), ("a.sl2", "Lowrance"), ("a.RSD", "Garmin")]
)
def test_a_fishfinder_s_log_is_told_how_to_be_converted(tmp_path, name, maker):
    (tmp_path / name).write_bytes(bytes(99))
    with pytest.raises(InputError, match=f"{maker} log.*convert it to a GeoTIFF"):
        open_source(tmp_path / name)
