"""What the tests of the command share. Run one module as `/usr/bin/python3 tests/cli/test_NAME.py [WORD]`."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HUSH_BUILD", ROOT / "build")).resolve()
HUSHCAM = BUILD / "hushcam"
PLAIN = ("--temporal", "0", "--nlm", "0", "--sharpen", "0")  # pixels pass unchanged
PATIENCE = 300  # seconds; only a hang takes this long


def built_with(library):
    """Whether the command has LIBAV, LIBV4L2 or LIBDRM."""
    return f"-DHUSH_HAVE_{library}=1" in (BUILD / "flags").read_text()


def needs(library):
    return unittest.skipUnless(built_with(library), f"built without {library.lower()}")


def y4m_layout(width, height, chroma):
    """The shape of each plane, and the samples' type, for a Y4M colour tag such as 420jpeg, 422p10 or mono16."""
    half_width, half_height = (width + 1) // 2, (height + 1) // 2
    colour = {"420": (half_height, half_width), "422": (height, half_width), "444": (height, width)}.get(chroma[:3])
    deep = chroma[4:].isdigit() and int(chroma[4:]) > 8
    return [(height, width)] + ([colour] * 2 if colour else []), np.dtype("<u2" if deep else "u1")


def write_y4m(path, frames, chroma="420jpeg", tags="F30:1 Ip A1:1"):
    """Each frame is a list of planes."""
    height, width = frames[0][0].shape
    dtype = y4m_layout(width, height, chroma)[1]
    with open(path, "wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} {tags} C{chroma}\n".encode())
        for frame in frames:
            file.write(b"FRAME\n")
            for plane in frame:
                file.write(np.clip(np.rint(plane), 0, np.iinfo(dtype).max).astype(dtype).tobytes())


def read_y4m(path):
    """Return the header's words, and the frames."""
    with open(path, "rb") as file:
        words = file.readline().decode().split()
        tags = {word[0]: word[1:] for word in words[1:]}
        shapes, dtype = y4m_layout(int(tags["W"]), int(tags["H"]), tags.get("C", "420"))
        frames = []
        while file.readline():
            frames.append([np.frombuffer(file.read(r * c * dtype.itemsize), dtype).reshape(r, c) for r, c in shapes])
    return words, frames


def psnr(a, b, peak=255):
    return 10 * np.log10(peak**2 / max(np.mean((np.asarray(a, float) - b) ** 2), 1e-12))


def ffmpeg(*args):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, args)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def ffprobe(path, *args):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", *args, f"file:{path}"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


class Case(unittest.TestCase):
    """Each test has an empty folder, self.folder, in which the command runs, and its own control sockets."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="hushcam-test-")
        sockets = tempfile.TemporaryDirectory(prefix="hushcam-run-")
        self.addCleanup(folder.cleanup)
        self.addCleanup(sockets.cleanup)
        self.folder, self.sockets = Path(folder.name), Path(sockets.name)
        self.env = {**os.environ, "XDG_RUNTIME_DIR": sockets.name}

    def hushcam(self, *args, status=0, env=None, **options):
        """Run to the end and check the exit status. The result's stderr is text and its stdout bytes."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run([HUSHCAM, *map(str, args)], cwd=self.folder, env={**self.env, **(env or {})},
                              stderr=subprocess.PIPE, timeout=PATIENCE, **options)
        done.stderr = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Sanitizer", done.stderr)
        return done

    def refused(self, *args, saying, status=1, **options):
        """Check for exactly one error message, which matches a pattern."""
        errors = [line for line in self.hushcam(*args, status=status, **options).stderr.splitlines()
                  if line.startswith("hushcam: error: ")]
        self.assertEqual(len(errors), 1, errors)
        self.assertRegex(errors[0], saying)

    def start(self, *args, env=None, **options):
        """Start the command in the background; process.messages() is its standard error so far."""
        log = tempfile.TemporaryFile()
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen([HUSHCAM, *map(str, args)], cwd=self.folder, env={**self.env, **(env or {})},
                                   stderr=log, **options)
        process.messages = lambda: os.pread(log.fileno(), 1 << 20, 0).decode(errors="replace")
        self.addCleanup(log.close)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def stop(self, process, status=0):
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), status, process.messages())

    def wait_for(self, condition, process=None):
        """Return the condition's first true value. Fails at once if the process ends without it."""
        deadline = time.monotonic() + PATIENCE
        while True:
            ended = process and process.poll() is not None
            value = condition()
            if value:
                return value
            self.assertFalse(ended or time.monotonic() > deadline, process.messages() if process else "timed out")
            time.sleep(0.05)

    def stats(self, name="stats.json"):
        """The whole lines of a --stats file."""
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def main():
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
    result = unittest.TextTestRunner(sys.stdout, verbosity=2).run(loader.loadTestsFromModule(sys.modules["__main__"]))
    for test, why in result.skipped:
        print(f"  skipped: {test.id().split('.')[-1]}: {why}")
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    print(f"{max(result.testsRun - failed - len(result.skipped), 0)} passed, {failed} failed, "
          f"{len(result.skipped)} skipped")
    sys.exit(bool(failed or not result.testsRun))
