"""Reads what a live run that was cut off left on the disk."""

import functools
import json
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import datetime

CONTAINERS = {".mkv": "creation_time", ".mp4": "date", ".ts": "service_name"}  # and the tag with the start time


@dataclass
class Footage:
    frames: int = 0  # that decode
    files: int = 0
    torn: int = 0  # files that play, but end in part of a fragment
    end: float = 0  # the time of day of the last frame
    widest_gap: float = 0  # between one file's last frame and the next's first


def recorder_arguments(size, segment):
    outputs = [word for container in CONTAINERS for word in ("-o", f"night{container}")]
    return ["-i", "demo", "--live", "on", "--display", "none", "--size", size, "--temporal", "0", "--nlm", "0",
            "--sharpen", "0", "--preset", "fast", "--segment", str(segment), *outputs]


@functools.lru_cache(100)
def decode(name, data):
    """A file's start as a time of day, its frames' times, and whether it ends in part of a fragment."""
    entries = "frame=key_frame,best_effort_timestamp_time:format_tags:program_tags"
    with tempfile.NamedTemporaryFile(suffix=name) as file:
        file.write(data)
        file.flush()
        done = subprocess.run(["ffprobe", "-v", "error", "-of", "json", "-show_entries", entries, file.name],
                              capture_output=True, text=True)
    found = json.loads(done.stdout or "{}")
    frames = found.get("frames")
    assert not done.returncode and frames and frames[0]["key_frame"], f"{name} does not play: {done.stderr}"
    container = name[name.rindex("."):]
    tag = (found["programs"][0] if container == ".ts" else found["format"])["tags"][CONTAINERS[container]]
    start = datetime.fromisoformat(tag.replace("Z", "+00:00")).timestamp()
    return start, [float(frame["best_effort_timestamp_time"]) for frame in frames], bool(done.stderr)


def read(folder, container):
    """Decode every file of one container. Raises AssertionError for one that does not play from its start."""
    footage = Footage()
    for path in sorted(folder.glob(f"night*{container}")):
        start, times, torn = decode(path.name, path.read_bytes())
        if footage.files:
            footage.widest_gap = max(footage.widest_gap, start - footage.end)
        footage.end = start + times[-1] - times[0]
        footage.frames += len(times)
        footage.files += 1
        footage.torn += torn
    return footage


def losses(folder, cut_off_at):
    """Each container's footage, and the seconds between its last frame and a time of day."""
    found = {container: read(folder, container) for container in CONTAINERS}
    return {container: (footage, cut_off_at - footage.end) for container, footage in found.items()}
