"""What CUDA asks of a step, shown without a GPU. Meta tensors hold no values, so reading one fails."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pipelines.models import devices
from pipelines.models.detector import Detector
from pipelines.models.folding import for_inference
from pipelines.models.fusion import OPERATORS
from pipelines.portable.boxes import make_truth
from pipelines.spec.model import ModelSpec
from pipelines.spec.train import TrainSpec
from pipelines.training.batches import Batch, padded_targets
from pipelines.training.learner import Learner
from pipelines.training.updater import Updater

WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "lift_fresh", "_unique2"}


class HostTraffic(TorchDispatchMode):
    """Records operators that read a value on the host, or that touch a tensor off `device`."""

    def __init__(self, device):
        super().__init__()
        self.device, self.found, self.operators = device, [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        result, name = operator(*arguments, **options or {}), operator.overloadpacket.__name__
        tensors = [each for each in tree_leaves((arguments, options, result)) if torch.is_tensor(each)]
        masked = name.startswith("index") and any(each.dtype == torch.bool for each in tensors[1:])
        if name in WAITING or masked or any(each.device.type != self.device for each in tensors):
            self.found.append(name)
        self.operators += 1
        return result


def detector_on(device, fusion="bgf", backbone="resnet_mini"):
    sizes = {"channels": 32, "head_convs": 1, "levels": 3, "drop_path": 0.1}
    detector = Detector(ModelSpec(backbone=backbone, fusion=fusion, gate=True, **sizes), 2)
    return detector.to(device, memory_format=torch.channels_last).train()


def batch_on(device):
    targets = map(torch.from_numpy, padded_targets([make_truth([[5, 9, 50, 44]], [1]), make_truth()]))
    pixels = torch.zeros(2, 64, 64, 4, dtype=torch.uint8), torch.zeros(2, 2, 2, 2), torch.ones(2, 4, 5)
    return Batch(*(each.to(device) for each in (*pixels, torch.ones(2, 4), *targets)))


@pytest.mark.parametrize(
    "work", [lambda x: x.sum().item(), lambda x: x[x > 0], lambda x: x + x.new_tensor([1.0])]
)
def test_the_recorder_sees_host_traffic(work):
    values = torch.ones(3)
    with HostTraffic("cpu") as traffic:
        work(values)
    assert traffic.found


@pytest.mark.parametrize(
    ("fusion", "backbone"), [*((name, "resnet_mini") for name in OPERATORS), ("concat", "convnext_mini")]
)
def test_what_is_captured_never_touches_the_host(fusion, backbone, monkeypatch):
    # The meta device has no autocast.
    monkeypatch.setattr(torch, "autocast", MagicMock())
    detector, batch = detector_on("meta", fusion, backbone), batch_on("meta")
    learner, folded = Learner(detector, (64, 64)), for_inference(detector)
    planes = batch.frames.permute(0, 3, 1, 2)
    with HostTraffic("meta") as traffic:
        learner.aligned = fusion not in ("bgf", "mid")
        learner(*batch)["total_loss"].backward()
        folded(planes[:, :3], planes[:, 3:])
    assert traffic.operators > 500 and not traffic.found


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_step_waits_for_nothing_and_keeps_the_addresses_that_a_graph_holds(optimizer):
    detector, batch = detector_on("cpu"), batch_on("cpu")
    learner = Learner(detector, (64, 64))
    updater = Updater(detector, TrainSpec(optimizer=optimizer, average=0.1), 10, torch.float16)

    def addresses():
        held = [*detector.state_dict().values(), *(each.grad for each in detector.parameters())]
        return [each.data_ptr() for each in (*held, updater.loss_scale)]

    before = addresses()
    learner.train_step(batch, updater)
    updater.restore(updater.snapshot())
    with HostTraffic("cpu") as traffic:
        learner.train_step(batch, updater)
    assert not traffic.found and addresses() == before
    # CUDA's fused optimisers refuse tensors whose layouts differ.
    for parameter, state in updater.optimizer.state.items():
        moments = [each for key, each in state.items() if key != "step"]
        assert {each.stride() for each in (parameter.grad, *moments)} == {parameter.stride()}


def test_resuming_in_float16_scales_a_loss_that_was_not_scaled_before():
    before, after = (
        Updater(detector_on("cpu"), TrainSpec(), 10, dtype) for dtype in (torch.bfloat16, torch.float16)
    )
    after.restore(before.snapshot())
    assert after.loss_scale == 1024


@pytest.fixture
def cuda(monkeypatch):
    """A stand-in for `torch.cuda`, with room to spare."""
    stand_in = MagicMock()
    stand_in.mem_get_info.return_value, stand_in.memory_reserved.return_value = (9, 10), 1
    monkeypatch.setattr(devices, "torch", MagicMock(cuda=stand_in))
    return stand_in


def call(graphed, times, shape=1):
    for _ in range(times):
        graphed([MagicMock(**{"to.return_value.shape": shape})])


def test_a_thread_captures_only_after_its_own_eager_calls(cuda):
    threads = []
    graphed = devices.Graphed(lambda _: threads.append(threading.get_ident()), torch.device("cuda"))
    call(graphed, devices.EAGER_CALLS)
    with ThreadPoolExecutor(1) as other:
        other.submit(call, graphed, devices.EAGER_CALLS).result()
        assert not cuda.graph.called
        other.submit(call, graphed, 1).result()
    call(graphed, 2)
    assert (cuda.graph.call_count, cuda.CUDAGraph().replay.call_count) == (1, 3)
    assert len(threads) == 2 * devices.EAGER_CALLS + 1


def test_dead_graphs_are_collected_before_a_capture(cuda):
    earlier = devices.Graphed(None, torch.device("cuda"))
    earlier.cycle, alive = earlier, []
    graphed = devices.Graphed(lambda _: alive.append(watched() is not None), torch.device("cuda"))
    watched = weakref.ref(earlier)
    call(graphed, devices.EAGER_CALLS)
    gc.collect()
    del earlier
    call(graphed, 1)
    assert alive[-2:] == [True, False]


@pytest.mark.parametrize(("free", "captures"), [(9, 1), (0, 2)])
def test_graphs_give_way_to_an_eager_call_only_where_memory_is_short(cuda, free, captures):
    cuda.mem_get_info.return_value = free, 10
    graphed = devices.Graphed(lambda _: None, torch.device("cuda"))
    call(graphed, devices.EAGER_CALLS + 1)
    call(graphed, 1, shape=2)
    call(graphed, 1)
    assert cuda.graph.call_count == cuda.graph_pool_handle.call_count == captures
