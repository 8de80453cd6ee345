"""The GStreamer element."""

import shutil
import subprocess
import unittest

import numpy as np
from support import BUILD, PATIENCE, Case, main, read_y4m

PLUGIN = BUILD / "gst/libgsthushcam.so"


@unittest.skipUnless(PLUGIN.exists() and shutil.which("gst-launch-1.0"), "GStreamer's headers or tools are missing")
class Element(Case):
    def gst(self, tool, line, status=0):
        env = {**self.env, "GST_PLUGIN_PATH": str(PLUGIN.parent), "LD_LIBRARY_PATH": str(BUILD),
               "GST_REGISTRY": str(BUILD / "gst-registry.bin")}
        if "-fsanitize=address" in (BUILD / "flags").read_text():
            runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
            env.update(LD_PRELOAD=runtime,
                       ASAN_OPTIONS="detect_leaks=0:use_sigaltstack=0")  # GLib never frees its types
        done = subprocess.run([f"gst-{tool}-1.0", *line.split()], cwd=self.folder, env=env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE)
        self.assertEqual(done.returncode != 0, status != 0, done.stdout)
        self.assertNotIn("CRITICAL", done.stdout)
        return done.stdout

    def demo(self, name, size):
        self.hushcam("-i", "demo", "--size", size, "--frames", 6, "--temporal=0", "--nlm=0", "--sharpen=0", "-o", name)

    def test_it_gives_the_commands_pixels(self):
        self.demo("in.y4m", "96x64")
        for settings in [], ["preset=fast", "nlm=0.5", "rotate=90"], ["gauss=1,1,0.5", "compare=true"]:
            with self.subTest(settings):
                self.hushcam("-i", "in.y4m", "-o", "want.y4m", "-y", *(f"--{word}" for word in settings))
                self.gst("launch", f"filesrc location=in.y4m ! y4mdec ! hushcam {' '.join(settings)} ! y4menc ! "
                                   "filesink location=got.y4m")
                want, got = (read_y4m(self.folder / name)[1] for name in ("want.y4m", "got.y4m"))
                self.assertEqual(len(got), 6)
                for a, b in zip(sum(want, []), sum(got, [])):
                    np.testing.assert_array_equal(a, b)

    def test_it_survives_a_change_of_size(self):
        for settings, factor in ("", 1), ("scale=2 gauss=0,0,0.5", 2):
            want = b""
            for name, size in ("a.y4m", "96x64"), ("b.y4m", "48x32"):
                if not settings:
                    self.demo(name, size)
                self.gst("launch", f"filesrc location={name} ! y4mdec ! hushcam {settings} ! filesink location=one.yuv")
                want += (self.folder / "one.yuv").read_bytes()
            self.gst("launch", f"concat name=c ! hushcam {settings} ! filesink location=got.yuv "
                               "filesrc location=a.y4m ! y4mdec ! c. filesrc location=b.y4m ! y4mdec ! c.")
            self.assertEqual(len(want), 6 * (96 * 64 + 48 * 32) * factor**2 * 3 // 2)
            self.assertEqual((self.folder / "got.yuv").read_bytes(), want)

    def test_every_format_passes_untouched_with_the_filters_off(self):
        for name in ("I420 NV12 Y42B NV16 Y444 NV24 YUY2 UYVY GRAY8 GRAY16_LE RGB BGR I420_10LE I422_10LE Y444_10LE "
                     "I420_12LE").split():
            with self.subTest(name):
                self.gst("launch", f"videotestsrc num-buffers=2 ! video/x-raw,format={name},width=64,height=48 ! "
                                   "tee name=t ! queue ! filesink location=want "
                                   "t. ! queue ! hushcam temporal=0 nlm=0 sharpen=0 ! filesink location=got")
                self.assertEqual((self.folder / "got").read_bytes(), (self.folder / "want").read_bytes())

    def test_properties_come_from_the_option_table(self):
        text = self.gst("inspect", "hushcam")
        self.assertRegex(text, r"sharpen +: Sharpening; 0 skips it\n.*PLAYING.*\n +Double. Range: +0 - +4 Default: +1")
        self.assertNotIn("segment", text)
        self.assertIn("fast|balanced|best", self.gst("launch", "videotestsrc ! hushcam preset=quick ! fakesink", 1))


if __name__ == "__main__":
    main()
