"""The GPU's rows, which need no download: rendered frames, the shipped weights and an untrained DLA-34."""

from benchmarks.speed.measure import WEIGHTS, faster, seconds_of
from mvtrack.io.video.images import resize
from mvtrack.simulate.scene import Recording, drones

FULL_HD = (1920, 1080)


def gpu(work, device="cuda", frames=32, repeats=3):
    scene = drones(903, recording=Recording(seconds=frames, fps=1, scale=3))
    images = {view: list(scene.images(view)) for view in scene.cameras}
    yield dla(images["view1"], device, repeats)
    yield graph(images, scene.detections(), device, repeats)


def dla(images, device, repeats):
    """From frames in memory to boxes in memory, so each call ends by waiting for the GPU."""
    import torch

    from mvtrack.detect.cuda import TorchNetwork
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
    from mvtrack.associate.graph import load_encoder
    from mvtrack.associate.graph.local import BATCH, local_match
    from mvtrack.associate.graph.verdicts import judge

    encoder, count = load_encoder(WEIGHTS, device), len(images["view1"])

    def stills(view, indices):
        found = detections[view][detections[view].score > 0.5]
        frames = [resize(images[view][index], encoder.input_size(FULL_HD)) for index in indices]
        return encoder.stills(frames, [found[found.rows(index + 1)] for index in indices], FULL_HD)

    def match(batch):
        for start in range(0, count, batch):
            first, second = (stills(view, range(count)[start : start + batch]) for view in images)
            for pair in local_match(encoder, list(zip(first, second, strict=True))):
                judge([pair])

    ours = seconds_of(lambda: match(BATCH), repeats) / count
    encoder.half = False
    theirs = seconds_of(lambda: match(1), repeats) / count
    work = "graph matching at 1920x1080, a pair, beside batch 1 in float32"
    return faster(work, ours, theirs, f"{1 / ours:.1f} pairs a second")
