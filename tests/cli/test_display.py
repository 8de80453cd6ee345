"""The command with a preview, on a fake display that has the planes of real boards."""

import os
import re
import shutil
import subprocess
import unittest

import preview
import support
from support import PLAIN

DEMO = ("-i", "demo", "--size", "80x48", "--live", "on", *PLAIN)


@support.needs("LIBDRM")
class Display(support.Case):
    def display(self, script):
        return preview.fake_display(f"folder={self.folder} {script}")

    def screen(self):
        try:
            return preview.read_ppm((self.folder / "screen.ppm").read_bytes())
        except FileNotFoundError:
            return None

    def plug(self, monitor):
        (self.folder / "plug").write_text(monitor)
        (self.folder / "plug").rename(self.folder / "monitor")

    def wait_for_screen(self, process, width, height):
        self.wait_for(lambda: getattr(self.screen(), "shape", None) == (height, width, 3), process)

    def test_limited_and_full_range_look_the_same_on_every_plane(self):
        for script in "colour=fixed", "colour=properties nv12=beneath scale=1", "nv12=refused scale=1":
            for tag in "LIMITED", "FULL":
                with self.subTest(script=script, range=tag):
                    clip = self.folder / "bars.y4m"
                    support.write_y4m(clip, [preview.bars(80, 48, tag == "FULL")] * 4, tags=f"F30:1 XCOLORRANGE={tag}")
                    process = self.start("-i", "-", "--display", "HDMI-A-1", *PLAIN, stdin=subprocess.PIPE,
                                         env=self.display(f"monitor=192x96 {script}"))
                    with process.stdin:
                        process.stdin.write(clip.read_bytes())
                        process.stdin.flush()
                        self.wait_for_screen(process, 192, 96)
                        screen = self.screen()
                    self.assertEqual(process.wait(support.PATIENCE), 0, process.messages())
                    preview.check_bars(screen, 16, 160)
                    self.assertIsNone(self.screen())

    def test_late_flips_and_a_busy_commit_change_no_buffer_on_screen(self):
        process = self.start(*DEMO, "--fps", 200, "--stats", "stats.json",
                             env=self.display("monitor=80x48 flip=40 busy=3 cards=nd"))
        preview.wait_for_more(self, process, 0, 10)
        self.stop(process)  # the fake makes a breach status 99
        self.assertEqual(preview.sinks(self)[0]["pending"], 0)

    def test_a_desktop_ends_a_run_that_has_only_a_preview(self):
        self.refused(*DEMO, env=self.display("master=held"), saying="desktop.*HDMI-A-1.*text console.*ffplay")
        self.refused(*DEMO, "--display", "HDMI-A-1", "-o", "out.y4m", env=self.display("master=held"), saying="desktop")

    def test_a_desktop_does_not_stop_a_recording(self):
        done = self.hushcam(*DEMO, "--frames", 5, "-o", "out.y4m", env=self.display("master=held"))
        self.assertEqual(len(re.findall("warning: .*desktop", done.stderr)), 1, done.stderr)
        self.assertTrue(support.read_y4m(self.folder / "out.y4m")[1])

    @unittest.skipUnless(shutil.which("ffplay"), "ffplay is not installed")
    def test_the_advised_pipe_to_ffplay_plays(self):
        message = self.hushcam(*DEMO, env=self.display("master=held"), status=1).stderr
        producer, player = (part.split() for part in re.search("`(hushcam [^`]*)`", message)[1].split("|"))
        process = self.start(*DEMO, *producer[1:], stdout=subprocess.PIPE, env=self.display("master=held"))
        log = self.folder / "ffplay.log"
        with process.stdout, open(log, "w") as file:
            ffplay = subprocess.Popen([*player, "-autoexit", "-vf", "showinfo"], stdin=process.stdout, stderr=file,
                                      env={**os.environ, "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"})
        self.addCleanup(ffplay.wait)
        self.addCleanup(ffplay.kill)
        self.wait_for(lambda: log.read_text().count("s:80x48") >= 5, process)
        self.stop(process)
        self.assertEqual(ffplay.wait(support.PATIENCE), 0, log.read_text())

    def test_a_wrong_connector_names_the_right_ones(self):
        self.refused(*DEMO, "--display", "HDMI-1", env=self.display(""), saying="HDMI-1.*DP-1, HDMI-A-1")

    def test_monitors_come_and_go_while_the_recording_goes_on(self):
        process = self.start(*DEMO, "--fps", 10, "-o", "out.y4m", "--stats", "stats.json",
                             env=self.display("monitor=none hotplug=stale flip=150"))  # a flip is always pending
        self.wait_for(lambda: "no monitor" in process.messages(), process)

        # However long a monitor takes to answer, frames are recorded meanwhile.
        (self.folder / "stall").touch()
        self.plug("160x96")
        self.wait_for((self.folder / "stalled").exists, process)
        preview.wait_for_more(self, process, 1, 12)
        (self.folder / "stall").unlink()
        self.wait_for_screen(process, 160, 96)

        self.plug("none")
        self.wait_for(lambda: "unplugged" in process.messages() and self.screen() is None, process)
        self.plug("64x48")
        self.wait_for_screen(process, 64, 48)
        self.assertEqual(self.screen().any(axis=(1, 2)).nonzero()[0][[0, -1]].tolist(), [4, 41])
        self.stop(process)
        preview.check_nothing_lost(self)
        self.assertEqual(preview.sinks(self)[0]["pending"], 0)
        self.assertLessEqual(process.messages().count("no monitor"), 2, "more than one for each absence")


if __name__ == "__main__":
    support.main()
