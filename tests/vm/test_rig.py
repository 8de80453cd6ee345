"""The other cases rely on this: a test's own frames come out of vivid unchanged."""

import numpy as np

import vm


class Rig(vm.Case):
    def test_fed_frames_arrive_exact(self):
        self.modprobe("vivid", "node_types=0x101")
        frames = np.random.default_rng(1).integers(0, 256, (3, 480, 640), np.uint8)
        self.feed(frames.tobytes(), "GREY")
        captured = self.folder / "captured.raw"

        def arrived():
            vm.sh("v4l2-ctl", "-d0", "--stream-mmap", "--stream-count", 5, "--stream-to", captured)
            last = np.fromfile(captured, np.uint8).reshape(-1, 480, 640)[-1]
            return any(np.array_equal(last, frame) for frame in frames)

        self.wait_for(arrived)
