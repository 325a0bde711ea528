"""Each job's time beside its peer's, in one run and on one thread. Times are in seconds."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from benchmark import paper_student, route_speed
from benchmark.common import large_passes
from benchmark.timing import row, seconds
from sonar_core.inference import Model, ModelCard
from sonar_perception.csas import maps
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.geohazard import segmenter
from sonar_perception.targets import finder
from sonar_perception.targets.picture import finest_view
from sonar_train.export import export
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.paper_saliency.network import MbCedn
from sonar_train.targets.network import TargetNetwork


def saliency_of_a_pass() -> dict:
    """Ours goes from the pass to outlines. The peer is the network alone, on our finest cells."""
    (frame,), ours = large_passes(1), Saliency()
    inputs, network = maps.network_input(finest_view(frame)), MbCedn(len(maps.CHANNELS), 64)
    card = ModelCard(finder.TASK, maps.CHANNELS, [0, 1], 0.5, network.stride, {})
    with tempfile.TemporaryDirectory() as folder:
        export(network, card, path := Path(folder) / "peer.onnx")
        peer = Model(path)
    peer_s = seconds(lambda: peer.run(inputs[None]), 2)
    ours_s = seconds(lambda: Scene(ours, frame).result())
    return row("saliency_vs_paper_network", "simulated", ours_s, peer_s)


def vehicle() -> dict:
    from benchmark.vehicle_speed import against_real_time  # Only this row needs ROS.

    return against_real_time()


def shares_of_the_limit() -> Iterator[dict]:
    """The peer is the time that the network's arithmetic would take as one matrix product."""
    matrix = np.ones((2048, 2048), np.float32)
    tensor = torch.from_numpy(matrix)
    rate = 2 * 2048**3 / min(seconds(lambda: matrix @ matrix), seconds(lambda: tensor @ tensor))
    for name, path, network in (
        ("geohazard", segmenter.SHIPPED, FastUNet(3, 2)),
        ("saliency", finder.SHIPPED, TargetNetwork()),
    ):
        model = Model(path)
        inputs = np.ones((1, len(model.card.channels), 512, 512), np.float32)
        with FlopCounterMode(display=False) as counter:
            network.eval()(torch.from_numpy(inputs))
        ours_s = seconds(partial(model.run, inputs), 10)
        limit_s = counter.get_total_flops() / rate
        yield row(
            f"{name}_vs_matrix_multiply", "simulated", ours_s, limit_s, gflops=round(rate / 1e9)
        )


def run() -> Iterator[dict]:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield paper_student.speed()
        yield saliency_of_a_pass()
        yield from route_speed.localizing()
        yield vehicle()
        yield from shares_of_the_limit()
