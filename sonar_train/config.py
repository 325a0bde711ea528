"""Settings for training. This file does not import torch."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class TrainingConfig(Settings):
    effort: float = setting(1.0, "Scales the number of training steps.", low=1e-4, high=1000)
    seed: int = setting(0, "Picks the first weights and the batches.", low=0, high=2**31)


@dataclass(frozen=True)
class FoldConfig(Settings):
    folds: int = setting(
        0, "Also cross-validate, in this many folds of whole lines.", low=0, high=20
    )
    group_by: str = setting(
        "",
        "A regular expression whose match in a path names its line. Empty goes by folder and name.",
    )


@dataclass(frozen=True)
class MbCednConfig(Settings):
    start: str = setting(
        "shipped",
        "shipped goes on from that network. For the paper's: random, or a VGG16 like"
        " timm/vgg16.tv_in1k.",
    )
    width: int = setting(16, "The paper's network: first filters. It has 64.", low=2, high=128)
    fold: int = setting(
        2, "The paper's network: cells a side that enter as one. It has 1.", low=1, high=4
    )
    side: int = setting(
        256, "The paper's network: larger scenes are shrunk to this many cells.", low=32, high=2048
    )


@dataclass(frozen=True)
class ProxyConfig(Settings):
    student: str = setting(
        "pair",
        "fast is the shipped network; pair adds a finer, slower one; paper is Steele's.",
        choices=("pair", "fast", "paper"),
    )
    layers: str = setting(
        "auto",
        "Channels beside intensity. auto takes those that every input has.",
        choices=("auto", "none", "bathymetry", "vertical_uncertainty", "both"),
    )
    vgg: str = setting(
        "timm/vgg16.tv_in1k",
        "The teacher's VGG16: a Hugging Face name, a .safetensors file, or random.",
    )
    proxy_threshold: float = setting(
        0.3, "The teacher's probability that labels a hazard.", low=0.01, high=0.99
    )
    unweighted: bool = setting(False, "Trust all proxy labels alike, without confidence weights.")
