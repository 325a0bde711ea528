"""Each job's time beside its peer's, in one run and on one thread. Times are in seconds."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from benchmark import route, route_speed
from benchmark.common import large_passes
from benchmark.timing import row, seconds
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.inference import Model, tiled
from sonar_core.pose import Pose
from sonar_perception.csas import channels, saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.geohazard import segmenter
from sonar_perception.geohazard.channels import network_input
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.networks.mbcedn import MbCedn
from sonar_train.networks.paper_unet import PaperStudent


def eager(network: torch.nn.Module, inputs: np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        return network.eval()(torch.from_numpy(inputs[None]))[0].numpy()


def geohazard() -> dict:
    """From a frame to probabilities. The peer gets it whole or in strips, whichever is faster."""
    amplitude = resize(route.image(171)[:896].astype("f4") / 3000, (896, 1344))
    frame = Frame(Grid(Pose(), 0.1, amplitude.shape), amplitude, amplitude > 0, amplitude > 0)
    ours, student = segmenter.Segmenter(GeohazardConfig()), PaperStudent(1)

    def peer(rows: int, columns: int) -> None:
        inputs = network_input(frame, ["blurred_intensity"])
        for top, left in np.ndindex(896 // rows, 1344 // columns):
            eager(student, inputs[:, top * rows :, left * columns :][:, :rows, :columns].copy())

    peer_s = min(seconds(lambda size=size: peer(*size), 2) for size in ((224, 448), (896, 1344)))
    return row(
        "geohazard_vs_paper_student", "real", seconds(lambda: ours.probabilities(frame)), peer_s
    )


def saliency_of_a_pass() -> dict:
    """Ours goes on to outlines. The peer is the network alone, at full resolution."""
    (frame,), ours, network = large_passes(1), saliency.Saliency(), MbCedn(4, 64)
    inputs = channels.network_input(frame)
    peer_s = seconds(lambda: tiled(lambda tile: eager(network, tile), inputs, 8, 1000), 1)
    return row(
        "saliency_vs_paper_network",
        "simulated",
        seconds(lambda: Scene(ours, frame).result(), 3),
        peer_s,
    )


def vehicle() -> dict:
    from benchmark.vehicle_speed import against_real_time  # Only this row needs ROS.

    return against_real_time()


def shares_of_the_limit() -> Iterator[dict]:
    """The peer is the time that the network's arithmetic would take as one matrix product."""
    matrix, inputs = np.ones((2048, 2048), np.float32), np.ones((4, 512, 512), np.float32)
    tensor = torch.from_numpy(matrix)
    rate = 2 * 2048**3 / min(seconds(lambda: matrix @ matrix), seconds(lambda: tensor @ tensor))
    for name, path, network in (
        ("geohazard", segmenter.SHIPPED, FastUNet(4, 2)),
        ("saliency", saliency.SHIPPED, MbCedn(4, 16, 2)),
    ):
        with FlopCounterMode(display=False) as counter:
            network.eval()(torch.from_numpy(inputs[None]))
        model = Model(path)
        ours_s, limit_s = (
            seconds(lambda m=model: m.run(inputs[None]), 10),
            counter.get_total_flops() / rate,
        )
        yield row(
            f"{name}_vs_matrix_multiply", "simulated", ours_s, limit_s, gflops=round(rate / 1e9)
        )


def run() -> Iterator[dict]:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield geohazard()
        yield saliency_of_a_pass()
        yield from route_speed.localizing()
        yield vehicle()
        yield from shares_of_the_limit()
