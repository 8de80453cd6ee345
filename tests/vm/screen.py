"""Reading back what a display shows, as rows of RGB pixels."""

import signal
import subprocess

import vm
from preview import read_ppm


def grab(process, card=0):
    """From the kernel's planes. The process is stopped meanwhile, so that it cannot reuse their buffers."""
    process.send_signal(signal.SIGSTOP)
    try:
        return read_ppm(subprocess.check_output([vm.BUILD / "tests/vm/kms_screenshot", str(card)]))
    finally:
        process.send_signal(signal.SIGCONT)


def photograph(monitor):
    """From QEMU's side: bochs drives "large" and "small", at 640x400; virtio-gpu "twin 0" and "twin 1"."""
    path = vm.SCRATCH / "photograph.ppm"
    vm.monitor(f'screendump "{path}" {monitor}')
    return read_ppm(path.read_bytes())
