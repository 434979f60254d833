"""The default detector, DETR (Carion et al., 2020), in plain torch, for inference only.

transformers takes longer to import than a GPU takes to search a short clip. The modules are built from the
published checkpoint's tensors, and a test holds them to transformers' own. They differ only on small images.
"""

import math
from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

HEADS = 8
NORM_EPSILON = 1e-5
TEMPERATURE = 10_000  # of the position encoding
# It learnt from images of 15 cells or more along a side. Spread over far fewer, its positions make boxes too
# small and split targets, so a small image is placed as the top left of one with this many.
FEWEST_CELLS = 12

State = Mapping[str, Tensor]
Module = TypeVar("Module", bound=nn.Module)


class Detr(nn.Module):
    queries: Tensor

    def __init__(self, state: State) -> None:
        super().__init__()
        model = substate(state, "model")
        resnet = substate(model, "backbone.conv_encoder.model")
        blocks = [
            Bottleneck(block, stride=2 if stage > 1 and number == 0 else 1)
            for stage in range(1, 5)
            for number, block in enumerate(list_layers(resnet, f"layer{stage}"))
        ]
        stem = fold_batch_norm(resnet, "conv1", "bn1", stride=2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        self.backbone = nn.Sequential(*stem, *blocks)
        self.project = linear(model, "input_projection")
        self.encoder = nn.ModuleList(map(Layer, list_layers(model, "encoder.layers")))
        self.decoder = nn.ModuleList(map(Layer, list_layers(model, "decoder.layers")))
        self.register_buffer("queries", model["query_position_embeddings.weight"])
        self.norm = layer_norm(model, "decoder.layernorm")
        self.classify = linear(state, "class_labels_classifier")
        first, second, third = (linear(state, f"bbox_predictor.layers.{number}") for number in range(3))
        self.locate = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), third)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """From normalized images, logits (B, Q, classes + 1) and centres and sizes as fractions (B, Q, 4)."""
        maps = self.backbone(images)
        cells = self.project(maps.flatten(2).transpose(1, 2))
        ones = torch.ones_like(maps[0, 0], dtype=torch.float32)
        counts = torch.stack([ones.cumsum(0), ones.cumsum(1)], -1).flatten(0, 1)  # each cell's row and column
        extent = counts[-1].clamp(min=FEWEST_CELLS)
        places = encode_positions(counts / extent, self.project.out_features)
        for layer in self.encoder:
            cells = layer(cells, places)
        targets = torch.zeros_like(cells[:, :1]) + torch.zeros_like(self.queries)
        for layer in self.decoder:
            targets = layer(targets, self.queries, (cells + places, cells))
        with torch.autocast(images.device.type, enabled=False):  # half precision would round boxes to pixels
            targets = self.norm(targets.float())
            stretch = (extent / counts[-1])[[1, 0, 1, 0]]
            return self.classify(targets), self.locate(targets).sigmoid() * stretch


class Bottleneck(nn.Module):
    def __init__(self, state: State, stride: int) -> None:
        super().__init__()
        first, second, third = (
            fold_batch_norm(state, f"conv{k}", f"bn{k}", stride if k == 2 else 1) for k in (1, 2, 3)
        )
        self.residual = nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True), third)
        reshapes = "downsample.0.weight" in state
        self.shortcut = (
            fold_batch_norm(state, "downsample.0", "downsample.1", stride) if reshapes else nn.Identity()
        )

    def forward(self, maps: Tensor) -> Tensor:
        return (self.residual(maps) + self.shortcut(maps)).relu_()


class Layer(nn.Module):
    """A layer of the encoder, or of the decoder, which also attends to the image's keys and values."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self.own = Attention(state, "self_attn")
        if substate(state, "encoder_attn"):
            self.cross = Attention(state, "encoder_attn")
        self.mlp = nn.Sequential(linear(state, "fc1"), nn.ReLU(inplace=True), linear(state, "fc2"))
        self.norm = layer_norm(state, "final_layer_norm")

    def forward(self, tokens: Tensor, places: Tensor, image: tuple[Tensor, Tensor] | None = None) -> Tensor:
        tokens = self.own(tokens, places, tokens + places, tokens)
        if image:
            tokens = self.cross(tokens, places, *image)
        return self.norm(tokens + self.mlp(tokens))


class Attention(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            linear(state, f"{name}.{role}_proj") for role in ("q", "k", "v", "out")
        )
        self.norm = layer_norm(state, f"{name}_layer_norm")

    def forward(self, tokens: Tensor, places: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        width = self.query.out_features // HEADS
        query, key, value = (
            rows.reshape(rows.shape[0], -1, HEADS, width).transpose(1, 2)
            for rows in (self.query(tokens + places), self.key(keys), self.value(values))
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, scale=width**-0.5)
        return self.norm(tokens + self.out(mixed.transpose(1, 2).flatten(2)))


def encode_positions(positions: Tensor, width: int) -> Tensor:
    """(N, width): sines and cosines of (N, 2) positions from 0 to 1."""
    rates = TEMPERATURE ** -(torch.arange(width // 4, device=positions.device) / (width // 4))
    angles = (2 * math.pi * positions)[..., None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def substate(state: State, name: str) -> State:
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}


def list_layers(state: State, name: str) -> list[State]:
    count = len({key.partition(".")[0] for key in substate(state, name)})
    return [substate(state, f"{name}.{number}") for number in range(count)]


def fold_batch_norm(state: State, convolution: str, norm: str, stride: int) -> nn.Conv2d:
    """A convolution with the batch norm that follows it folded in."""
    weight, statistics = state[f"{convolution}.weight"], substate(state, norm)
    gain = statistics["weight"] / (statistics["running_var"] + NORM_EPSILON).sqrt()
    outputs, inputs, side, _ = weight.shape
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2, device="meta")
    bias = statistics["bias"] - gain * statistics["running_mean"]
    return load_into(layer, weight * gain[:, None, None, None], bias)


def linear(state: State, name: str) -> nn.Linear:
    weight = state[f"{name}.weight"].flatten(1)
    return load_into(nn.Linear(weight.shape[1], len(weight), device="meta"), weight, state[f"{name}.bias"])


def layer_norm(state: State, name: str) -> nn.LayerNorm:
    weight = state[f"{name}.weight"]
    return load_into(nn.LayerNorm(len(weight), device="meta"), weight, state[f"{name}.bias"])


def load_into(layer: Module, weight: Tensor, bias: Tensor) -> Module:
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer
