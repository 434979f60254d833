"""Running a module in torch. On the GPU that is in batches and half precision, with resizing there too."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mvtrack.detect.device import cores
from mvtrack.detect.letterbox import GREY
from mvtrack.sources import Size

BATCH = 32  # images; halved whenever memory runs out


class TorchNetwork:
    def __init__(self, module: nn.Module, device: str) -> None:
        self.device = torch.device(device)
        self.batch = BATCH if device == "cuda" else 1  # a CPU gains nothing, and gets no warning of memory
        self.module = module.eval().to(self.device)
        torch.set_num_threads(min(torch.get_num_threads(), cores()))

    def __call__(
        self, images: Sequence[np.ndarray], sizes: Sequence[Size], canvases: Sequence[Size] | None = None
    ) -> list[list[np.ndarray]]:
        alike = defaultdict(list)
        for index, (image, size, canvas) in enumerate(zip(images, sizes, canvases or sizes, strict=True)):
            alike[image.shape, size, canvas].append(index)
        outputs: dict[int, list[np.ndarray]] = {}
        for (_, size, canvas), waiting in alike.items():
            while batch := waiting[: self.batch]:
                try:
                    columns = self._run([images[index] for index in batch], size, canvas)
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise MemoryError("the GPU is out of memory: lower --image-size") from None
                    self.batch = len(batch) // 2
                    continue
                outputs |= {index: [column[row] for column in columns] for row, index in enumerate(batch)}
                del waiting[: len(batch)]
        return [outputs[index] for index in range(len(images))]

    @torch.inference_mode()
    def _run(self, images: Sequence[np.ndarray], size: Size, canvas: Size) -> list[np.ndarray]:
        on_gpu = self.device.type == "cuda"
        staged = torch.empty((len(images), *images[0].shape), dtype=torch.uint8, pin_memory=on_gpu)
        np.stack(images, out=staged.numpy())
        batch = staged.to(self.device, non_blocking=True).permute(0, 3, 1, 2).float()  # channels last
        shrinks_by_half = batch.shape[3] >= 2 * size[0]
        batch = functional.interpolate(batch, size[::-1], mode="bilinear", antialias=shrinks_by_half)
        batch = functional.pad(batch, (0, canvas[0] - size[0], 0, canvas[1] - size[1]), value=GREY) / 255
        with torch.autocast(self.device.type, torch.float16, enabled=on_gpu):
            outputs = self.module(batch)
        return [(out.float() if out.is_floating_point() else out).cpu().numpy() for out in outputs]
