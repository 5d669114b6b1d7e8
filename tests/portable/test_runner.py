import ast
import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pipelines
from pipelines import Predictor
from pipelines.data.images import read_pairs
from pipelines.portable import runner, tensorrt_engine
from pipelines.portable.onnx_session import import_runtime

SOURCE = Path(pipelines.__file__).parent
SHIPPED = [SOURCE / "errors.py", *sorted((SOURCE / "portable").glob("*.py"))]
ON_THE_BOARD = {"numpy", "cv2", "tensorrt", "onnxruntime"}
AFTER_3_6 = {"dataclasses", "contextvars", "zoneinfo", "tomllib", "__future__"}


@pytest.fixture(scope="module")
def python36():
    """A Python 3.6 with NumPy, OpenCV and ONNX Runtime."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.6*/bin/python")
    for python in filter(None, (os.environ.get("RGBT_PYTHON36"), shutil.which("python3.6"), *pyenv)):
        probe = (
            "import sys, cv2, importlib.util as u; assert u.find_spec('onnxruntime') and sys.version < '3.7'"
        )
        if not subprocess.run([python, "-c", probe], capture_output=True).returncode:
            return python
    pytest.skip("set RGBT_PYTHON36 to a Python 3.6 with numpy, opencv-python-headless and onnxruntime")


@pytest.fixture
def pairs(trained, tmp_path):
    """Three raw pairs, in tmp_path/rgb and tmp_path/thermal."""
    chosen = trained.pairs("test")[:3]
    for camera in ("rgb", "thermal"):
        (tmp_path / camera).mkdir()
        for index, pair in enumerate(chosen):
            source = Path(getattr(pair, camera).path)
            shutil.copy(source, tmp_path / camera / f"é {index}{source.suffix}")
    return list(read_pairs(chosen))


def arguments(folder):
    return [f"--{name}={folder / name}" for name in ("rgb", "thermal", "out")]


def assert_predictors_boxes(folder, bundle, pairs, tolerance):
    rows = json.loads((folder / "out/detections.json").read_text())["annotations"]
    for number, found in enumerate(Predictor.load(bundle, "onnxruntime").stream(pairs), 1):
        best = [row for row in rows if row["image_id"] == number][:3]
        x1, y1, x2, y2 = found.boxes[:3].T
        assert best
        np.testing.assert_allclose(
            [row["bbox"] for row in best], np.c_[x1, y1, x2 - x1, y2 - y1], atol=tolerance
        )
        assert [row["category_id"] - 1 for row in best] == found.labels[:3].tolist()


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_modules_are_python_3_6_and_need_only_jetpack(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 6))):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else [node.module]
            allowed = (sys.stdlib_module_names - AFTER_3_6) | ON_THE_BOARD
            assert {name.partition(".")[0] for name in names} <= allowed
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
            assert node.value.id not in ("list", "dict", "tuple", "set")


def test_the_bundle_ships_the_products_own_modules(bundle):
    for path in SHIPPED:
        assert (bundle / "rgbt_board" / path.relative_to(SOURCE)).read_bytes() == path.read_bytes()


def test_the_runner_under_python_3_6(python36, bundle, pairs, tmp_path):
    command = [python36, "-B", bundle / "detect.py", "--backend=onnxruntime", *arguments(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    # Another OpenCV rounds its interpolation differently.
    assert_predictors_boxes(tmp_path, bundle, pairs, tolerance=1)


def test_the_runner_refuses_bad_input(bundle, pairs, tmp_path, capsys):
    command = ["--backend=onnxruntime", *arguments(tmp_path)]
    next((tmp_path / "thermal").glob("* 1.*")).unlink()
    assert runner.main(bundle, command) == 2
    assert "no partner for 'é 1'" in capsys.readouterr().err
    assert not list((tmp_path / "out").iterdir())
    (tmp_path / "out/detections.json").write_text("[]")
    assert runner.main(bundle, command) == 2
    assert (tmp_path / "out/detections.json").read_text() == "[]"


class Board:
    """Stands in for the `tensorrt` module of one version, and for CUDA, with ONNX Runtime behind both."""

    float32, int32 = "float32", "int32"
    LayerType = SimpleNamespace(CONVOLUTION="conv")
    NetworkDefinitionCreationFlag = SimpleNamespace(EXPLICIT_BATCH=0)
    BuilderFlag = SimpleNamespace(FP16="fp16", PREFER_PRECISION_CONSTRAINTS="prefer")
    MemoryPoolType = SimpleNamespace(WORKSPACE=0)

    def __init__(self, version, overflows=False):
        self.__version__, self.overflows, self.memory, self.built = version, overflows, {}, []
        self.Logger = type("Logger", (), {"WARNING": 0, "__init__": lambda self, level: None})
        self.init_libnvinfer_plugins = lambda logger, namespace: True
        self.Runtime = lambda logger: SimpleNamespace(deserialize_cuda_engine=self.engine)
        self.OnnxParser = lambda network, logger: SimpleNamespace(
            parse=lambda graph: not vars(network).update(graph=graph)
        )

    def Builder(self, logger):
        flags = []
        config = SimpleNamespace(set_flag=flags.append)
        if self.__version__ != "8.2":
            config.set_memory_pool_limit = lambda pool, size: None

        def build(network, config):
            self.built.append("fp16" in flags)
            return bytes([self.built[-1]]) + network.graph

        return SimpleNamespace(
            create_network=lambda flags: SimpleNamespace(num_layers=0),
            create_builder_config=lambda: config,
            build_serialized_network=build,
        )

    def engine(self, plan):
        session = import_runtime().InferenceSession(plan[1:])
        shapes = {each.name: each.shape for each in session.get_inputs() + session.get_outputs()}
        names = sorted(shapes)  # TensorRT promises no order.

        def execute(addresses):
            arrays = {
                name: self.memory[at].reshape(shapes[name]) for name, at in zip(names, addresses, strict=True)
            }
            feed = {camera: arrays[camera] for camera in ("rgb", "thermal")}
            arrays["boxes"][:], arrays["scores"][:] = session.run(["boxes", "scores"], feed)
            arrays["scores"] *= np.nan if plan[0] and self.overflows else 1
            return True

        engine = SimpleNamespace(create_execution_context=lambda: SimpleNamespace(execute_v2=execute))
        if self.__version__ == "8.2":
            engine.num_bindings, engine.get_binding_name = len(names), names.__getitem__
            engine.get_binding_shape = lambda index: shapes[names[index]]
        else:
            engine.num_io_tensors, engine.get_tensor_name = len(names), names.__getitem__
            engine.get_tensor_shape = shapes.get
        return engine

    def cudaMalloc(self, address, size):
        block = np.empty(size.value // 4, np.float32)
        self.memory[block.ctypes.data], address._obj.value = block, block.ctypes.data

    def cudaMemcpy(self, to, source, size, direction):
        assert self.memory[(to if direction == 1 else source).value].nbytes == size.value
        ctypes.memmove(to, source, size.value)

    def cudaFree(self, address):
        del self.memory[address.value]


@pytest.mark.parametrize(("version", "overflows"), [("8.2", False), ("10.3", True)])
def test_the_tensorrt_path(version, overflows, bundle, pairs, tmp_path, monkeypatch, capsys):
    board, copy = Board(version, overflows), shutil.copytree(bundle, tmp_path / "bundle")
    monkeypatch.setitem(sys.modules, "tensorrt", board)
    monkeypatch.setattr(tensorrt_engine._Cuda, "__init__", lambda self: setattr(self, "_library", board))
    for _ in range(2):
        assert runner.main(copy, arguments(tmp_path)) == 0
    assert board.built == ([True, False] if overflows else [True])
    assert ("Using fp32" in capsys.readouterr().err) == overflows
    assert not board.memory
    assert_predictors_boxes(tmp_path, bundle, pairs, tolerance=0.01)


def test_only_what_follows_the_last_convolutions_is_pinned_to_fp32():
    def layer(kind, source, result, dtype="float32"):
        tensors = SimpleNamespace(name=source, dtype="float32"), SimpleNamespace(name=result, dtype=dtype)
        ends = {"get_input": lambda index: tensors[0], "get_output": lambda index: tensors[1]}
        return SimpleNamespace(
            type=kind, num_inputs=1, num_outputs=1, set_output_type=lambda *_: None, **ends
        )

    layers = [
        layer("conv", "a", "b"),
        layer("relu", "b", "c"),
        layer("conv", "c", "d"),
        layer("exp", "d", "e"),
    ]
    layers += [layer("cast", "e", "f", "int32"), layer("scale", "e", "boxes")]
    network = SimpleNamespace(num_layers=len(layers), get_layer=layers.__getitem__)
    tensorrt_engine._keep_decoding_in_fp32(Board, network)
    assert [each.type for each in layers if hasattr(each, "precision")] == ["exp", "scale"]
