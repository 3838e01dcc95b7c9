import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from doorsight.cli import doorsight
from doorsight.context import Context
from models.graphs.int8 import RANGES
from tests.models.networks import manifest
from tests.support import assets

pytestmark = pytest.mark.usefixtures("no_gpu", "in_process")


@pytest.fixture
def models_command(tmp_path):
    def invoke(*arguments, **settings):
        environment = {f"DOORSIGHT_{key.upper()}": value for key, value in settings.items()}
        context = Context(tmp_path / "data", assets.MODELS)
        arguments = ["models", *map(str, arguments)]
        return CliRunner().invoke(doorsight, arguments, obj=context, env=environment, catch_exceptions=False)

    return invoke


def listed(result):
    return [(row["id"], row["selected"], bool(row["file"])) for row in map(json.loads, result.stdout.splitlines())]


def test_list_shows_what_is_selected_and_what_is_here(models_command, tiny):
    assert listed(models_command("list", "--json")) == [
        ("yunet", True, True),
        ("sface", True, True),
        ("auraface-r100", False, False),
        ("arcface-r50", False, False),
    ]
    assert listed(models_command("list", "--json", embedder=manifest(tiny)))[-1] == ("tiny", True, True)
    assert "non-commercial" in models_command("list").stdout


@pytest.mark.parametrize(("arguments", "count"), [([], 2), (["yunet"], 1), (["sface"], 1)])
def test_fetch_prints_each_file(models_command, arguments, count):
    lines = models_command("fetch", *arguments).stdout.splitlines()
    assert len(lines) == count and all(line.startswith(str(assets.MODELS)) for line in lines)


@pytest.mark.parametrize(("name", "message"), [("arcface-r50", "accepted_licences"), ("facenet", "no embedder called")])
def test_fetch_refuses_in_one_line(models_command, name, message):
    result = models_command("fetch", name)
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and message in line


def test_build_compiles_once_and_fails_on_an_engine_that_disagrees(models_command, trt):
    for _ in range(2):
        result = models_command("build", embedder="sface")
        assert (result.stdout, trt.builds) == ("yunet and sface are ready: TensorRT 10.3.0 on Orin (sm_87).\n", 2)
    trt.gain = 2
    result = models_command("build", embedder="sface")
    assert result.exit_code == 1 and "disagrees with the CPU" in result.stderr


def test_ranges_are_written_in_the_shipped_form(models_command, tmp_path):
    shutil.copytree(assets.ORL / "s1", tmp_path / "photos" / "s1")
    assert models_command("ranges", tmp_path / "photos", tmp_path / "ranges.npy").exit_code == 0
    written, shipped = np.load(tmp_path / "ranges.npy"), np.load(RANGES)
    assert (written.shape, written.dtype) == (shipped.shape, shipped.dtype) and (written[0] <= written[1]).all()
