import numpy as np
import onnxruntime
import pytest

from models.agreement import difference, sample_images
from models.errors import UserError
from models.fetch import sha256
from models.load import embedder_named, load_models
from tests.models import networks
from tests.models.networks import Net, manifest


def refusal(folders, path):
    with pytest.raises(UserError) as error:
        load_models(folders, path, runtime="cpu")
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("rgb", [True, False])
def test_a_users_embedder_gets_the_pixels_it_asks_for(folders, tiny, rgb):
    path = manifest(tiny, rgb=str(rgb).lower(), mean=100, std=50, sha256=f'"{sha256(tiny).upper()}"')
    embedder, faces = load_models(folders, path, runtime="cpu").embedder, sample_images(3, 32, 32)
    pixels = (faces[..., :: -1 if rgb else 1].transpose(0, 3, 1, 2).astype(np.float32) - 100) / 50
    session = onnxruntime.InferenceSession(tiny, providers=["CPUExecutionProvider"])
    expected = np.concatenate([session.run(None, {"images": face[None]})[0] for face in pixels])
    assert difference(embedder.embed(faces), expected) < 1e-4


def test_landmarks_default_to_arcfaces_at_the_models_size(tiny):
    model = embedder_named(manifest(tiny, size=224, threshold_per_tenfold=0.01))
    assert model.layout.landmarks[0] == pytest.approx((76.5892, 103.3926))
    assert (model.id, model.threshold, model.threshold_per_tenfold) == ("tiny", 0.5, 0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": None}, "threshold: field required"),
        ({"threshold": None, "treshold": 0.5}, "no key 'treshold'; the nearest is 'threshold'"),
        ({"threshold": 1.5}, "threshold: input should be less than 1"),
        ({"mean": "nan"}, "mean: input should be a finite number"),
        ({"std": 0}, "std: input should be greater than 0"),
        ({"landmarks": [[1, 2]]}, "five [x, y] pairs"),
        ({"landmarks": [[1, 2]] * 5}, "five different points"),
        ({"landmarks": [[x, 40] for x in range(5)]}, "from 0 to 32"),
        ({"file": '"other.onnx"'}, "other.onnx, which does not exist"),
        ({"sha256": f'"{"0" * 64}"'}, "its SHA-256 should be 000"),
        ({"size": "big"}, "not valid TOML"),
        ({"size": 64}, "takes FLOAT images of 3 × 32 × 32, not FLOAT of 3 × 64 × 64"),
    ],
)
def test_a_bad_manifest_gets_one_line(folders, tiny, settings, message):
    assert message in refusal(folders, manifest(tiny, **settings))


def test_a_missing_manifest_gets_one_line(folders, tmp_path):
    assert "none.toml: No such file" in refusal(folders, str(tmp_path / "none.toml"))


def constant(path):
    net = Net([1, 3, 32, 32])
    return net.write(path, net.dense(net.add("Mul", "input", np.zeros(1)), 3072, 16))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_text("<html>Not found</html>"), "is not a usable model"),
        (lambda path: path.touch(), "it has 0 inputs"),
        (lambda path: networks.tiny(path, features=2), "it gives 2 values for a face"),
        (constant, "does not depend on the picture"),
    ],
)
def test_a_file_that_is_no_embedder_gets_one_line(folders, tmp_path, write, message):
    write(tmp_path / "model.onnx")
    assert message in refusal(folders, manifest(tmp_path / "model.onnx"))
