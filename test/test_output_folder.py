import shutil
import subprocess
import sys

import pytest

from sonar_core.errors import InputError
from sonar_core.writers.folder import OutputFolder


def write(path, name, text, job="localize"):
    with OutputFolder(path, job) as folder, folder.writing(name, text) as scratch:
        scratch.write_text(text)


def test_its_own_file_is_replaced_even_in_a_copy_of_the_folder(tmp_path):
    write(tmp_path / "a", "report.html", "one")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    write(tmp_path / "b", "report.html", "two")
    assert (tmp_path / "b" / "report.html").read_text() == "two"
    assert OutputFolder(tmp_path / "b", "localize").is_current("report.html", "two")


@pytest.mark.parametrize(("written", "cause"), [(False, "was not"), (True, "has changed")])
def test_a_user_s_file_is_neither_replaced_nor_removed(tmp_path, written, cause):
    if written:
        write(tmp_path, "report.html", "ours")
    (tmp_path / "report.html").write_text("mine, edited")
    with pytest.raises(InputError, match=cause):
        write(tmp_path, "report.html", "new")
    write(tmp_path, "old.tif", "ours")
    with OutputFolder(tmp_path, "localize") as folder:
        folder.keep_only([])
    assert [each.read_text() for each in tmp_path.glob("[!.]*")] == ["mine, edited"]


def test_another_job_is_refused(tmp_path):
    write(tmp_path, "report.html", "one", job="csas")
    with pytest.raises(InputError, match="outputs of `csas`"):
        write(tmp_path, "track.csv", "two")
    write(tmp_path, "report.html", "three", job="csas")


def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path):
    code = (
        "import pathlib, sys; from sonar_core.writers.folder import OutputFolder\n"
        "with OutputFolder(pathlib.Path(sys.argv[1]), 'localize') as f, f.writing('a') as path:\n"
        "    path.write_text('half'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="another run"):
            write(tmp_path, "a", "second")
        first.kill()
    write(tmp_path, "a", "third")
    assert [each.read_text() for each in tmp_path.rglob("a")] == ["third"]
