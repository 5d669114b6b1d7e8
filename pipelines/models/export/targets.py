"""What each Jetson's TensorRT can read."""

from typing import NamedTuple

from pipelines.errors import InputError


class Target(NamedTuple):
    tensorrt: str
    opset: int
    operators: frozenset[str]


# Not all that TensorRT supports: only what our graphs use, and what common timm backbones add.
_TENSORRT_8_2 = frozenset(
    {
        *("Conv", "Gemm", "MatMul", "BatchNormalization", "InstanceNormalization", "Resize"),
        *("AveragePool", "GlobalAveragePool", "MaxPool"),
        *("ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"),
        *("Abs", "Add", "Div", "Erf", "Exp", "Floor", "Max", "Min", "Mul", "Neg", "Pow", "Sqrt", "Sub"),
        *("Clip", "HardSigmoid", "LeakyRelu", "Relu", "Sigmoid", "Softmax", "Softplus", "Tanh"),
        *("Cast", "Greater", "Or", "Where", "Gather", "GatherElements"),
        *("Concat", "Constant", "Expand", "Flatten", "Identity", "Pad", "Reshape", "Slice", "Split"),
        *("Squeeze", "Transpose", "Unsqueeze"),
    }
)
_TENSORRT_8_5 = _TENSORRT_8_2 | {"GridSample", "HardSwish", "Reciprocal"}
TARGETS = {
    "tx2": Target("8.2", 13, _TENSORRT_8_2),
    "xavier": Target("8.5", 16, _TENSORRT_8_5),
    "orin": Target("10.3", 17, _TENSORRT_8_5 | {"LayerNormalization"}),
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"There is no target '{name}'.", f"Choose from {', '.join(TARGETS)}.")
    return TARGETS[name]
