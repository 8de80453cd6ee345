"""hushcam ctl, against a running process."""

import json
import socket
import stat

import numpy as np
from support import PLAIN, Case, ffmpeg, ffprobe, main, needs


class Control(Case):
    def run_live(self, *args, name="default"):
        process = self.start("-i", "demo", "--size", "96x64", "--live", "on", "--display", "none", "--preset",
                             "balanced",
                             "--name", name, *PLAIN, *args)
        self.wait_for(lambda: (self.sockets / f"hushcam/{name}.sock").exists(), process)
        self.wait_for(lambda: self.ask(name)["processed"] > 1, process)
        return process

    def ask(self, name="default"):
        return json.loads(self.hushcam("ctl", "--name", name, "stats").stdout)

    def let_frames_pass(self, count):
        goal = self.ask()["processed"] + count
        self.wait_for(lambda: self.ask()["processed"] >= goal)

    def test_live_options_change_and_a_bad_request_changes_nothing(self):
        process = self.run_live()
        self.hushcam("ctl", "noise=11")
        self.wait_for(lambda: self.ask()["noise_sigma"] == 11, process)
        self.refused("ctl", "noise=3", "nlm=9", status=2, saying="from 0 to 4")
        self.refused("ctl", "scale=2", status=2, saying="start-up")
        self.refused("ctl", "colour=2", status=2, saying="unknown option")
        self.refused("ctl", "ctrl=gain=2", saying="no camera")
        self.refused("ctl", "record", "on", saying="no recording")
        self.let_frames_pass(3)
        self.assertEqual(self.ask()["noise_sigma"], 11)
        self.stop(process)
        self.refused("ctl", "stats", saying="no hushcam")

    def test_names_tell_processes_apart_and_sockets_are_private(self):
        first, second = self.run_live("--scale", "2", name="a"), self.run_live("--noise", "4", name="b")
        self.assertEqual(self.ask("b")["noise_sigma"], 4)
        self.assertNotEqual(self.ask("a")["noise_sigma"], 4)
        path = self.sockets / "hushcam/a.sock"
        self.assertEqual([stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)], [0o600, 0o700])
        self.refused("-i", "demo", "--live", "on", "--name", "a", saying="another hushcam")
        first.kill()
        first.wait()
        self.hushcam("-i", "demo", "--size", "16x16", "--frames", "1", "--name", "a", *PLAIN)
        self.assertFalse(path.exists())
        self.stop(second)

    def test_silent_and_garbled_clients_hold_nothing_up(self):
        process = self.run_live()
        clients = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(20)]
        for client in clients:
            self.addCleanup(client.close)
            client.connect(str(self.sockets / "hushcam/default.sock"))
        clients[-1].send(b"stats")
        self.assertRegex(clients[-1].recv(999), b"^2ctl: not a request")
        self.let_frames_pass(2)
        self.stop(process)

    @needs("LIBAV")
    def test_a_snapshot_shows_the_live_settings_and_overwrites_nothing(self):
        def roughness(name):
            self.hushcam("ctl", "snapshot", name)
            grey = np.frombuffer(ffmpeg("-i", self.folder / name, "-f", "rawvideo", "-pix_fmt", "gray", "-"), np.uint8)
            return np.median(abs(np.diff(grey.reshape(64, 96).astype(float))))

        process = self.run_live()
        noisy = roughness("a.png")
        self.hushcam("ctl", "temporal=1", "nlm=1")
        self.let_frames_pass(10)
        self.assertLess(roughness("b.png"), 0.7 * noisy)
        self.refused("ctl", "snapshot", "a.png", saying="exists")
        self.refused("ctl", "snapshot", "absent/a.png", saying="absent")
        self.stop(process)

    @needs("LIBAV")
    def test_a_snapshot_does_not_wait_for_a_slow_camera(self):
        process = self.start("-i", "demo", "--size", "96x64", "--fps", "0.001", "--live", "on", *PLAIN)
        self.wait_for(lambda: (self.sockets / "hushcam/default.sock").exists() and self.ask()["processed"], process)
        self.hushcam("ctl", "snapshot", "a.png")
        self.assertEqual((ffprobe(self.folder / "a.png")["streams"][0]["width"], self.ask()["processed"]), (96, 1))
        self.stop(process)

    @needs("LIBAV")
    def test_recording_starts_and_stops_on_request(self):
        process = self.run_live("-o", "a.mkv", "--record", "manual", "--pre-roll", "0", "--stats", "stats.json")
        self.assertFalse(self.ask()["recording"])
        for word in "on", "off", "on":
            self.hushcam("ctl", "record", word)
            self.let_frames_pass(5)
        self.stop(process)
        counts = [int(ffprobe(path, "-count_frames")["streams"][0]["nb_read_frames"])
                  for path in self.folder.glob("*.mkv")]
        last = self.stats()[-1]
        self.assertEqual((len(counts), sum(counts)), (2, last["sinks"][0]["delivered"]))
        self.assertEqual(last["captured"], sum(counts) + last["sinks"][0]["dropped"])


if __name__ == "__main__":
    main()
