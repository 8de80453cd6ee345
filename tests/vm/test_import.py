"""Zero-copy from vivid to vkms, over real dma-bufs, under the fakes of both import extensions."""

import os
from pathlib import Path

import numpy as np

import screen
import vm

import preview  # vm has put tests/cli on the path

# Nothing here remembers earlier frames, so any frame of one run can be compared with any of another.
CHAIN = ("--size", "640x480", "--format", "NV12", *vm.PLAIN, "--flip", "h", "--memory", "image")


def driver(words):
    return {"OCL_ICD_VENDORS": str(vm.BUILD / "tests/fakes/libicd.so"), "HUSH_FAKE_CL": words}


def warm():
    Path("random.yuv").write_bytes(np.random.default_rng(1).integers(64, 192, 640 * 720, np.uint8).tobytes())
    vm.sh(vm.HUSHCAM, "-i", "random.yuv", *CHAIN, "--display", "auto", "--zero-copy", "off", "--stats", "warm.json",
          env={**os.environ, **driver("g610"), **preview.fake_display("monitor=640x480 nv12=none")})


@vm.needs("LIBDRM")
@vm.needs("LIBV4L2")
class Import(vm.Case):
    def show(self, profile, zero_copy):
        """Return the screen, the inode of the dma-buf on it, and the driver's log."""
        log = self.folder / f"{profile}-{zero_copy}"
        (self.folder / "stats.json").unlink(missing_ok=True)
        process = self.start("-i", "/dev/video0", *CHAIN, "--live", "off", "--display", "Virtual-1", "--zero-copy",
                             zero_copy, "--stats", "stats.json", env=driver(f"{profile} log={log}"))
        preview.wait_for_more(self, process, 0, 5)
        shown = screen.grab(process)
        inode = vm.sh(vm.BUILD / "tests/vm/kms_dma_buf").strip()
        self.stop(process)
        return shown, inode, [line.split() for line in log.read_text().splitlines()]

    def test_kernels_work_on_the_cameras_and_the_displays_own_buffers(self):
        self.modprobe("vivid", "node_types=0x101")
        self.modprobe("vkms")
        self.feed((vm.SCRATCH / "random.yuv").read_bytes(), "NV12")
        copied, _, calls = self.show("g610", "off")
        self.assertGreater(np.diff(copied.astype(int), axis=0).std(), 30, "this is not the frame that was fed")
        self.assertNotIn("import", [call[0] for call in calls])
        for profile in "g610", "khr":
            with self.subTest(profile):
                shown, inode, calls = self.show(profile, "require")
                np.testing.assert_array_equal(shown, copied)
                exporters = {call[1]: call[2] for call in calls if call[0] == "import"}
                read, written, viewed = ({call[1] for call in calls if call[0] == verb}
                                         for verb in ("read", "write", "view"))
                self.assertEqual({exporters[buffer] for buffer in read}, {"videobuf2_vmalloc"})
                self.assertIn(inode, written)
                self.assertEqual(viewed, set(exporters), "each import is seen as an image")
                running = calls[[call[0] for call in calls].index("read"):]
                self.assertEqual([call for call in running if call[0] in ("import", "view", "allocate", "upload")], [])
                self.assertEqual([call for call in running if call[0] == "download" and int(call[1]) >= 640], [])
                print(f"        {profile}: read {len(read)} of vivid's dma-bufs and wrote {len(written)} of vkms's")
