"""Pack clean footage for fitting: footage.py OUT.npz VIDEO...

Takes up to two shots of 24 frames from each video, shrunk so that the source's own noise and
coding faults vanish. Frames are kept as near-lossless JPEG pictures of their 4:2:0 planes, which
makes the pack small enough to take to a machine with a GPU and no FFmpeg.
"""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SHOT_FRAMES = 24
SHORT_SIDE = 272


def decode(video: Path) -> NDArray[np.uint8]:
    """Return the first frames, each as its Y, U and V planes stacked in one picture."""
    probe = ["ffprobe", "-v", "error", "-select_streams", "v", "-show_entries", "stream=width,height", "-of", "csv=p=0"]
    size = [int(n) for n in subprocess.check_output([*probe, str(video)], text=True).split(",")[:2]]
    width, height = (round(n * SHORT_SIDE / min(size) / 16) * 16 for n in size)
    command = ["ffmpeg", "-v", "error", "-i", str(video), "-frames:v", "200", "-vf", f"scale={width}:{height}"]
    raw = subprocess.check_output([*command, "-sws_flags", "lanczos", "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"])
    return np.frombuffer(raw, np.uint8).reshape(-1, height * 3 // 2, width)


def pack(path: Path, videos: list[Path]) -> None:
    shots = {}
    for video in videos:
        frames = decode(video)
        starts = [0] if len(frames) < 3 * SHOT_FRAMES else [len(frames) // 4, len(frames) - SHOT_FRAMES]
        for start in starts:
            picture = io.BytesIO()
            Image.fromarray(np.concatenate(frames[start:start + SHOT_FRAMES])).save(picture, "JPEG", quality=96)
            shots[f"{video.stem}-{start}"] = np.frombuffer(picture.getvalue(), np.uint8)
    np.savez(path, allow_pickle=False, **shots)


def load(path: Path) -> list[tuple[NDArray[np.uint8], NDArray[np.uint8]]]:
    """Return each shot as luma (frames, 1, height, width) and chroma (frames, 2, height / 2, width / 2)."""
    shots = []
    for data in np.load(path).values():
        picture = np.array(Image.open(io.BytesIO(data.tobytes())))
        frames = picture.reshape(SHOT_FRAMES, -1, picture.shape[1])
        height, width = frames.shape[1] * 2 // 3, frames.shape[2]
        shots.append((frames[:, None, :height], frames[:, height:].reshape(-1, 2, height // 2, width // 2)))
    return shots


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    pack(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
