"""The largest input that mvtrack takes. Each limit is well above real use, and is checked before any work."""

MAX_VIEWS = 32
MAX_FRAME_SIDE = 16_384  # pixels
MAX_FRAME_NUMBER = 10_000_000  # 46 hours at 60 fps
MAX_BOXES_PER_FRAME = 2_000
MAX_ID = 1e15  # a float holds whole numbers exactly up to here
MAX_DISTANCE = 100_000_000  # metres from the origin, which leaves room for map projections
MAX_OFFSET = 200_000.0  # seconds
MAX_OFFSET_SEARCH = 600.0  # seconds
MAX_DELAY = 30.0  # seconds by which a live line may follow its frames
MAX_TILES = 16  # along a side
FPS_RANGE = (0.001, 10_000.0)
IMAGE_SIZE_RANGE = (32, 4096)  # pixels along the long side that a detector sees
WITHIN_RANGE = (0.001, 1000.0)  # metres between a true position and one that matches it
MAX_JSON_SIZE = 200_000_000  # characters of a rig, which holds its moving cameras' poses
MAX_POINTS = 10_000  # clicked in one view
