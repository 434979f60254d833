"""Live tracking inside your own capture loop: python examples/live_loop.py"""

from pathlib import Path

from mvtrack import api

SCENE, FPS = Path(__file__).parent / "plaza", 15
detections = api.read_folder(SCENE / "det")  # these stand for your cameras and your detector

# Files come faster than cameras, so here the steps wait for the calibration.
tracker = api.LiveTracker(list(detections), background=False)
for frame in range(1, 91):
    # For each view: rows of left, top, right, bottom, score and class; or an RGB image, to run the detector.
    views = {name: boxes[boxes.frame == frame] for name, boxes in detections.items()}
    step = tracker.update((frame - 1) / FPS, views)
    for event in step.events:
        if isinstance(event, api.Link):
            print(f"{step.seconds:.1f} s: IDs are shared within {event.groups}")

for target in step.targets:
    print(f"{step.class_of(target.label)} {target.id} is in {', '.join(target.boxes)}")
