"""The GPU's rows, which need no download: rendered frames, the shipped weights and untrained networks."""

import os
from unittest.mock import patch

from benchmarks.speed.measure import DATA, ROOT, WEIGHTS, costs, faster, mvtrack, seconds_of
from mvtrack.detect.hub.download import download
from mvtrack.errors import InputError
from mvtrack.evaluation import evaluate
from mvtrack.resizing import resize
from mvtrack.settings import Detecting
from mvtrack.simulate.scene import Recording, drones

FULL_HD = (1920, 1080)


def gpu(work, device="cuda", frames=32, repeats=3):
    yield track(work, device)
    scene = drones(903, recording=Recording(seconds=frames, fps=1, scale=3))
    images = {view: list(scene.images(view)) for view in scene.cameras}
    yield dla(images["view1"], device, repeats)
    yield graph(images, scene.detections(), device, repeats)


def track(work, device, *options):
    """The whole process, beside its start alone. Stand-ins replace a scene or model that is missing."""
    scene = DATA / "video" / "pets2009" if DATA.is_dir() else ROOT / "examples" / "plaza"
    command = "track", scene, "--classes", "person", "--device", device, "-o"
    trained = has_detr()
    with patch.dict(os.environ, {} if trained else {"HF_HUB_CACHE": str(untrained_detr(work / "hub"))}):
        start = min(mvtrack(*command, work / f"start{k}", "--frames", "1:1").seconds for k in range(2))
        whole = mvtrack(*command, work / "whole", *options).seconds
    notes = "an untrained DETR, which finds nothing"
    if trained:
        scores = evaluate(scene / "gt", work / "whole").overall
        notes = f"CVMA {scores['cvma']:.3f}, HOTA {scores['hota']:.3f}"
    return costs(f"`track` on {scene.name}, beside its first frame alone", whole, start, notes)


def has_detr():
    with patch("huggingface_hub.constants.HF_HUB_OFFLINE", True):
        try:
            return bool(download(Detecting.detector))
        except InputError:
            return False


def untrained_detr(cache):
    """A Hugging Face cache in which the default detector has its true shape and random weights."""
    import transformers

    model = cache / f"models--{Detecting.detector.replace('/', '--')}"
    config = transformers.DetrConfig(id2label=dict(enumerate(["person", *["N/A"] * 90])))
    transformers.DetrForObjectDetection(config).save_pretrained(model / "snapshots" / "untrained")
    transformers.DetrImageProcessor().save_pretrained(model / "snapshots" / "untrained")
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text("untrained")
    return cache


def dla(images, device, repeats):
    """From frames in memory to boxes in memory, so each call ends by waiting for the GPU."""
    import torch

    from mvtrack.detect.runtime.torch_network import TorchNetwork
    from mvtrack.nets.design import DLA, PAPER_SIZE, Design
    from mvtrack.nets.joint import JointNet

    module = JointNet(Design(DLA, embedding=512))
    network = TorchNetwork(module, device)

    @torch.inference_mode()
    def one_by_one():
        for image in images:
            batch = torch.from_numpy(resize(image, PAPER_SIZE)).permute(2, 0, 1).contiguous()[None] / 255
            for output in module(batch.to(device)):
                output.cpu()

    theirs = seconds_of(one_by_one, repeats) / len(images)
    ours = seconds_of(lambda: network(images, [PAPER_SIZE] * len(images)), repeats) / len(images)
    return faster("DLA-34 at 1088x608, a frame, beside batch 1 in float32", ours, theirs)


def graph(images, detections, device, repeats):
    from mvtrack.associate.frame_pairs.frame_match import match_frames
    from mvtrack.associate.graph.encoders import load_encoder
    from mvtrack.associate.graph.local_match import BATCH, match_locally

    encoder, count = load_encoder(WEIGHTS, device), len(images["view1"])

    def encode(view, indices):
        found = detections[view][detections[view].score > 0.5]
        frames = [resize(images[view][index], encoder.input_size(FULL_HD)) for index in indices]
        return encoder.encode(frames, [found[found.rows(index + 1)] for index in indices], FULL_HD)

    def match(batch):
        for start in range(0, count, batch):
            first, second = (encode(view, range(count)[start : start + batch]) for view in images)
            for pair in match_locally(encoder, list(zip(first, second, strict=True))):
                match_frames([pair])

    ours = seconds_of(lambda: match(BATCH), repeats) / count
    encoder.half = False
    theirs = seconds_of(lambda: match(1), repeats) / count
    work = "graph matching at 1920x1080, a pair, beside batch 1 in float32"
    return faster(work, ours, theirs, f"{1 / ours:.1f} pairs a second")
