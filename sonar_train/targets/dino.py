"""DINOv2's small vision transformer (Oquab et al., 2023), for grey pictures."""

import torch
from torch import nn
from torch.nn import functional

from sonar_train.networks.published import published_weights

WIDTH, PATCH = 384, 14
_HEADS, _LAYERS, _PUBLISHED_SIDE, _EPSILON = 6, 12, 37, 1e-6


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, _EPSILON) for _ in range(2))
        self.query, self.key, self.value, self.dense = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.layer_scale1, self.layer_scale2 = (nn.Parameter(torch.ones(WIDTH)) for _ in range(2))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        normed = self.norm1(tokens)
        parts = (each(normed) for each in (self.query, self.key, self.value))
        query, key, value = (each.unflatten(2, (_HEADS, -1)).transpose(1, 2) for each in parts)
        heard = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        tokens = tokens + self.layer_scale1 * self.dense(heard.flatten(2))
        return tokens + self.layer_scale2 * self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))


class Dino(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projection = nn.Conv2d(1, WIDTH, PATCH, PATCH)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.position_embeddings: torch.Tensor
        self.register_buffer("position_embeddings", torch.zeros(1, 1 + _PUBLISHED_SIDE**2, WIDTH))
        self.layer = nn.Sequential(*(_Layer() for _ in range(_LAYERS)))
        self.layernorm = nn.LayerNorm(WIDTH, _EPSILON)

    def start_from(self, name: str) -> None:
        groups = {
            "embeddings",
            "patch_embeddings",
            "encoder",
            "attention",
            "output",
            "mlp",
            "lambda1",
        }
        weights = {
            ".".join(part for part in key.split(".") if part not in groups): value.float()
            for key, value in published_weights(name).items()
        }
        del weights["mask_token"]
        weights["projection.weight"] = weights["projection.weight"].sum(1, keepdim=True)
        self.load_state_dict(weights)

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        """(batch, WIDTH, rows, columns), with a cell for each patch."""
        patches = self.projection(grey)
        shape = patches.shape[2:]
        places = self.position_embeddings[:, 1:].mT.unflatten(2, (_PUBLISHED_SIDE, _PUBLISHED_SIDE))
        patches = patches + functional.interpolate(places, shape, mode="bicubic")
        whole = (self.cls_token + self.position_embeddings[:, :1]).expand(len(grey), -1, -1)
        tokens = self.layernorm(self.layer(torch.cat([whole, patches.flatten(2).mT], 1)))
        return tokens[:, 1:].mT.unflatten(2, shape)
