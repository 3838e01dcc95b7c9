import subprocess
import sys

import onnxruntime
import pytest

from models import fetch
from models.agreement import difference
from models.errors import DownloadFailure, UserError
from models.gpu.onnx_cuda import PROVIDER
from models.load import load_models, selected_embedder


@pytest.fixture
def offline(monkeypatch):
    """The files that were asked of a hub that has none."""
    asked = []

    def download(file, cache):
        asked.append(file.name)
        raise DownloadFailure("Cannot download.")

    monkeypatch.setattr(fetch, "_download", download)
    return asked


@pytest.fixture
def cuda(no_gpu, monkeypatch):
    """onnxruntime-gpu as it behaves with no GPU. Set `found` for it to claim one."""

    class Session(onnxruntime.InferenceSession):
        found = False

        def __init__(self, graph, options, providers, **settings):
            self.asked = providers
            super().__init__(graph, options, ["CPUExecutionProvider"], **settings)

        def get_providers(self):
            return [self.asked[0][0]] * self.found + super().get_providers()

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [PROVIDER, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcudnn"), raising=False)
    return Session


def test_auto_says_why_it_took_the_cpu(no_gpu, folders):
    models = load_models(folders)
    assert (models.runtime, models.embedder.model.id) == ("cpu", "sface")
    assert models.runtime_reason.endswith(
        "on the CPU; not tensorrt, as tensorrt is not installed; not cuda, as onnxruntime-gpu is not installed"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runtime": "tensorrt"}, "tensorrt is not installed. Install"),
        ({"runtime": "cuda"}, "onnxruntime-gpu is not installed. Install"),
        ({"runtime": "npu"}, "no runtime called 'npu'. Choose from auto, tensorrt, cuda, cpu"),
        ({"embedder": "facenet"}, "no embedder called 'facenet'. Choose from sface"),
        ({"embedder": "arcface-r50"}, "licensed for non-commercial research only"),
    ],
)
def test_what_cannot_be_had_is_an_error(no_gpu, folders, settings, message):
    with pytest.raises(UserError, match=message):
        load_models(folders, **settings)


def test_an_accepted_licence_leads_to_the_download(no_gpu, folders, offline):
    with pytest.raises(DownloadFailure):
        load_models(folders, "arcface-r50", ["arcface-r50"])
    assert offline == ["w600k_r50.onnx"]


def test_tensorrt_wants_the_resnet_and_settles_for_a_local_sface(trt, folders, offline, in_process):
    models = load_models(folders)
    assert (selected_embedder("auto", "auto").id, offline) == ("auraface-r100", ["glintr100.onnx"])
    assert (models.runtime, models.embedder.model.id) == ("tensorrt", "sface")
    assert models.runtime_reason == (
        "TensorRT 10.3.0 on Orin (sm_87); with sface, as auraface-r100 could not be downloaded"
    )
    assert models.embedder.fingerprint == load_models(folders, runtime="cpu").embedder.fingerprint


def test_auto_passes_over_a_gpu_that_gets_it_wrong(no_gpu, trt, folders, in_process):
    trt.gain = 2
    models = load_models(folders)
    assert models.runtime == "cpu" and "yunet on the GPU disagrees with the CPU by 100%" in models.runtime_reason


def test_a_cpu_session_is_not_taken_for_cuda(cuda, folders, capsys):
    assert "not cuda, as onnxruntime-gpu found no usable GPU" in load_models(folders).runtime_reason
    assert not capsys.readouterr().out


def test_cuda_comes_before_the_cpu(cuda, folders, exact, faces):
    cuda.found = True
    models = load_models(folders)
    assert (models.runtime, models.embedder.model.id) == ("cuda", "sface")
    assert difference(models.embedder.embed(faces[:18]), exact["sface"].run(faces[:18])) < 1e-4


def test_a_first_start_leaves_the_tools_of_preparation_unloaded(fresh):
    script = (
        "import sys; from pathlib import Path; from models.load import Folders, load_models;"
        "load_models(Folders(*map(Path, sys.argv[1:])), runtime='cpu'); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, fresh.own, fresh.cache]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "onnxruntime" in modules and not modules & {"onnx", "pydantic", "huggingface_hub"}
