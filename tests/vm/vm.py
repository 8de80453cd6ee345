"""What the cases share, on top of tests/cli/support.py."""

import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
import support  # noqa: E402
from support import BUILD, HUSHCAM, PLAIN, ROOT, needs, psnr, read_y4m, write_y4m  # noqa: E402, F401

support.PATIENCE = 400  # one hang must not use up the whole boot's time
SCRATCH = Path(os.environ.get("HUSH_VM_SCRATCH", "."))  # the host and the guest both see it


def sh(*words, **options):
    """Run a program to its end, and return what it printed."""
    done = subprocess.run([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=support.PATIENCE, **options)
    if done.returncode:
        raise AssertionError(f"{done.args} gave status {done.returncode}: {done.stdout}")
    return done.stdout


def monitor(line):
    """Send a line to QEMU's monitor. Its complaint about the marker that follows means the line has finished."""
    marker = f"end{time.monotonic_ns()}"
    with open(next(Path("/dev").glob("vport*p2")), "r+b", buffering=0) as port:
        port.write(f"{line}\n{marker}\n".encode())
        answer = b""
        while f"unknown command: '{marker}'".encode() not in answer:
            answer += port.read(4096)


class Case(support.Case):
    """A test in the guest. It starts with no camera and no display, and self.folder is in the guest's memory."""

    def modprobe(self, module, *parameters):
        """Load a driver until the test ends. Call it before starting anything that opens its nodes."""
        sh("modprobe", "--first-time", module, *parameters)
        self.addCleanup(self.wait_for, lambda: not Path("/sys/module", module.replace("-", "_")).exists()
                        or not subprocess.run(["rmmod", module], stderr=subprocess.DEVNULL).returncode)

    def background(self, *words, **options):
        """Start a program that is killed when the test ends."""
        process = subprocess.Popen([*map(str, words)], **{"stdout": subprocess.DEVNULL, **options})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def feed(self, data, fourcc, colour=""):
        """Make vivid, loaded with node_types=0x101, deliver packed 640x480 frames on /dev/video0, round and round.

        Frames arrive exact, but some repeat or are skipped, and the first few may be vivid's own pattern.
        colour is more of v4l2-ctl's format, such as ",quantization=full-range"."""
        path = self.folder / "feed.raw"
        path.write_bytes(data)
        form = f"width=640,height=480,pixelformat={fourcc},field=none{colour}"
        timings = "--set-dv-bt-timings", "index=0"
        sh("v4l2-ctl", "-d1", "-o", 1, *timings, "-x", form)
        sh("v4l2-ctl", "-d0", "-i", 3, *timings, "-c", "hdmi_000_0_is_connected_to=2,osd_text_mode=2")
        sh("v4l2-ctl", "-d0", "-v", form)
        # On a busy host, sixty frames a second could take all of the guest's time.
        return self.background("nice", "v4l2-ctl", "-d1", "--stream-out-mmap", "--stream-from", path,
                               "--stream-loop", stderr=subprocess.DEVNULL)
