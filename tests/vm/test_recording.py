"""Recordings on real file systems: power cuts, a disk that fills, and one that is unmounted and comes back.

One boot gives ten cuts: QEMU is frozen nine times while its disk is copied, which leaves what killing it would,
and is then killed. HUSH_POWER_BOOTS=N boots N times, and also holds each loss to 2 s of real time, which a
starved machine can fail."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import machine
import vm

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "durability"))
import footage  # noqa: E402

LIVE = "-i", "demo", "--live", "on", "--display", "none", "--size", "96x64", "--preset", "fast", *vm.PLAIN
CUTS = 10
WARM = [(*LIVE, "--frames", 2, "-y", "-o", "warm.mkv")]


@vm.needs("LIBAV")
class PowerCut(unittest.TestCase):
    def cut(self, folder, chance):
        """For each cut, return the disk, the guest's statistics until then, and its time of day."""
        subprocess.run(["/sbin/mkfs.ext4", "-q", folder / "disk.img", "32M"], check=True, stdout=subprocess.DEVNULL)
        command = shlex.join([str(vm.HUSHCAM), *footage.recorder_arguments("96x64", 4), "--fps", "10", "--stats", "-"])
        script = ("modprobe -a virtio_blk ext4 && mkdir /run/disk && mount /dev/vda /run/disk && cd /run/disk && "
                  f'{command} | while read -r line; do echo "$EPOCHREALTIME $line"; done')
        # As slow as a cheap SD card.
        drive = "file=disk.img,format=raw,if=virtio,throttling.bps-write=2000000"
        with machine.Machine(["bash", "-c", script], folder, qemu=["-drive", drive]) as guest:
            said, stats, offsets, cuts = [], [], [], []
            for line in guest.output:
                said.append(line)
                clock, _, line = line.partition(" ")
                if not line.startswith("{") or not all(sink["delivered"] for sink in json.loads(line)["sinks"]):
                    continue
                stats.append(json.loads(line))
                offsets.append(float(clock) - time.time())
                if len(stats) % 4:
                    continue
                time.sleep(chance.random())
                # The guest's clock is read afresh for each cut, from the line that came soonest.
                cuts.append((folder / f"cut{len(cuts)}.img", list(stats), time.time() + max(offsets[-4:])))
                if len(cuts) == CUTS:
                    guest.cut_power()
                    (folder / "disk.img").rename(cuts[-1][0])
                    return cuts
                guest.process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, guest.process.pid, os.WSTOPPED)
                subprocess.run(["cp", "--sparse=always", folder / "disk.img", cuts[-1][0]], check=True)
                guest.process.send_signal(signal.SIGCONT)
        self.fail("".join(said))

    def check(self, disk, stats, now):
        """Return the most seconds that a container lacks."""
        # As the next boot would: replay the journal, and repair nothing.
        subprocess.run(["/sbin/e2fsck", "-y", "-E", "journal_only", disk], capture_output=True)
        files = disk.with_suffix("")
        files.mkdir()
        subprocess.run(["/sbin/debugfs", "-R", "rdump / .", disk], cwd=files, check=True, capture_output=True)
        losses = footage.losses(files, now)
        print("        missing:", ", ".join(f"{container} {loss:.2f} s ({found.files} files, {found.torn} torn)"
                                            for container, (found, loss) in losses.items()), flush=True)
        print(f"            at {stats[-1]['time']:.1f} s: {stats[-1]['captured']} captured;",
              "delivered, dropped, on disk:",
              *((s["delivered"], s["dropped"], losses[Path(s["name"]).suffix][0].frames) for s in stats[-1]["sinks"]))
        for index, sink in enumerate(stats[-1]["sinks"]):
            # However slow the guest is, a count that has risen twice since has been synced.
            counts = sorted({line["sinks"][index]["delivered"] for line in stats})
            self.assertGreaterEqual(losses[Path(sink["name"]).suffix][0].frames, ([0, 0] + counts)[-3], sink["name"])
        return max(loss for _, loss in losses.values())

    def test_footage_survives_power_cuts(self):
        boots, chance, losses = os.environ.get("HUSH_POWER_BOOTS"), random.Random(1), []
        for _ in range(int(boots or 1)):
            with tempfile.TemporaryDirectory(prefix="hushcam-cut-") as name:
                losses += [self.check(*cut) for cut in self.cut(Path(name), chance)]
        if boots:
            self.assertLessEqual(max(losses), 2)


@vm.needs("LIBAV")
class Disks(vm.Case):
    def test_recording_waits_out_a_full_disk_and_a_missing_one(self):
        disk = self.folder / "disk"
        disk.mkdir()
        self.addCleanup(subprocess.run, ["umount", "-l", disk], stderr=subprocess.DEVNULL)
        vm.sh("mount", "-t", "tmpfs", "-o", "size=8m", "first", disk)
        process = self.start(*LIVE, "-o", disk / "night.mp4", "-o", "beside.mkv")
        self.wait_for((disk / "night.mp4").exists, process)

        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=64k"], stderr=subprocess.DEVNULL)
        self.wait_for(lambda: "the disk is full" in process.messages(), process)
        (disk / "filler").unlink()
        self.wait_for((disk / "night_0001.mp4").exists, process)
        self.assertEqual(vm.sh("ffmpeg", "-nostdin", "-v", "error", "-i", disk / "night.mp4", "-f", "null", "-"), "")

        vm.sh("umount", "-l", disk)
        self.wait_for(lambda: "its disk has gone" in process.messages(), process)
        time.sleep(3)  # past the next key frame, where it tries again
        self.assertEqual(list(disk.iterdir()), [])
        vm.sh("mount", "-t", "tmpfs", "second", disk)
        self.wait_for(lambda: list(disk.glob("night*.mp4")), process)
        self.stop(process)
        self.assertEqual([path.name for path in self.folder.glob("beside*")], ["beside.mkv"])
