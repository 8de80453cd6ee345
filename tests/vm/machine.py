"""Runs a command as root under a real kernel in QEMU, with the host's own programs and no network.

The guest sees the host's / read-only. It can write to its scratch folder and to the cache of compiled OpenCL
programs, both at their host paths, and to $TMPDIR, which is in its memory."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "hushcam-vm"
KERNEL, PROGRAMS = CACHE / "kernel", CACHE / "programs"

# Makes the host and the guest ask for the same compiled code, so that the host can compile it for both.
OPENCL_ENV = {
    "POCL_KERNELLIB_NAME": "sse2",
    "POCL_WORK_GROUP_SPECIALIZATION": "0",
    "POCL_CACHE_DIR": str(PROGRAMS / "pocl"),
    "XDG_CACHE_HOME": str(PROGRAMS),
}

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $options,ro,cache=loose root /host
mount -t 9p -o $options scratch /host{scratch}
mount -t 9p -o $options,cache=loose programs /host{programs}
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t debugfs debug /host/sys/kernel/debug
mount -t devtmpfs dev /host/dev
mount -t tmpfs -o mode=755 run /host/run
mkdir -m 1777 /host/dev/shm /host/run/tmp
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr
chroot /host /bin/bash {scratch}/job
sync
poweroff -f
"""

# Whatever the command leaves running would hold the pipe open.
JOB = """cd {folder}
{{
    setsid env -i {command} </dev/null &
    wait $!
    echo $? >{scratch}/status
    kill -9 -- -$! 2>/dev/null
}} 2>&1 | cat >/dev/vport*p1
"""


def fetch_kernel():
    if subprocess.run([HERE / "kernel", KERNEL]).returncode:
        sys.exit("no kernel to boot")
    PROGRAMS.mkdir(exist_ok=True)


def release():
    return next((KERNEL / "lib/modules").iterdir()).name


def write_initramfs(scratch):
    """Busybox, the modules that mount the host's files, and an init that runs the job among them."""
    root = scratch / "initramfs"
    for name in "bin", "sbin", "host", "modules":
        (root / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    lines = subprocess.check_output(["/sbin/modprobe", "-d", KERNEL, "-S", release(), "-a", "--show-depends",
                                     "virtio_pci", "virtio_console", "9pnet_virtio", "9p"], text=True)
    for n, module in enumerate(dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", lines, re.M))):
        (root / f"modules/{n:02}.ko").write_bytes(subprocess.check_output(["xz", "-dcf", module]))
    scripts = {"init": INIT.format(scratch=shlex.quote(str(scratch)), programs=shlex.quote(str(PROGRAMS))),
               "sbin/modprobe": f'#!/bin/sh\nexec chroot /host /sbin/modprobe -d {shlex.quote(str(KERNEL))} "$@"\n'}
    for name, text in scripts.items():
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    subprocess.run("find . | cpio -o -H newc --quiet >../initrd", shell=True, cwd=root, check=True)
    shutil.rmtree(root)


def qemu_command(scratch, accel):
    # PoCL names its device after the processor, and compiled programs are cached by that name.
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)[1]
    scratch, programs, model = (str(text).replace(",", ",,") for text in (scratch, PROGRAMS, model))
    return [
        "qemu-system-x86_64", "-accel", accel, "-cpu", "host" if accel == "kvm" else f"qemu64,model-id={model}",
        "-smp", "2", "-m", "2G", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
        "-kernel", KERNEL / f"boot/vmlinuz-{release()}", "-initrd", "initrd", "-serial", "file:console.log",
        "-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"
                   " video=Virtual-1:640x480",  # the first display that a test loads has the size of vivid's frames
        "-virtfs", "local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap",
        "-virtfs", f"local,path={scratch},mount_tag=scratch,security_model=none",
        "-virtfs", f"local,path={programs},mount_tag=programs,security_model=none",
        "-chardev", "socket,id=monitor,path=monitor,server=on,wait=off", "-mon", "monitor",
        "-device", "virtio-serial",
        "-chardev", "file,id=output,path=/dev/stdout", "-device", "virtserialport,nr=1,chardev=output",
        "-chardev", "socket,id=control,path=monitor", "-device", "virtserialport,nr=2,chardev=control",
        # Monitors, which stay unseen until the guest loads bochs or virtio-gpu.
        "-device", "bochs-display,id=large,addr=0x10,xres=1024,yres=768",
        "-device", "bochs-display,id=small,addr=0x11,xres=640,yres=400",
        "-device", "virtio-gpu-pci,id=twin,addr=0x12,max_outputs=2",
    ]


class Machine:
    """One boot. scratch is an existing folder, which serves one machine at a time; qemu holds more arguments."""

    def __init__(self, command, scratch, qemu=(), env=None, timeout=1800, accel=None):
        self.scratch = scratch = Path(scratch).resolve()
        env = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "HOME": "/run/tmp", "TMPDIR": "/run/tmp",
               "MODPROBE_OPTIONS": f"-d {KERNEL}", "HUSH_VM_SCRATCH": scratch, **OPENCL_ENV,
               **{name: value for name, value in os.environ.items() if re.match(r"HUSH_(?!VM_)|.*SAN_OPTIONS", name)},
               **(env or {})}
        words = [f"{name}={value}" for name, value in env.items()] + [str(word) for word in command]
        (scratch / "status").unlink(missing_ok=True)
        (scratch / "job").write_text(JOB.format(folder=shlex.quote(os.getcwd()), command=shlex.join(words),
                                                scratch=shlex.quote(str(scratch))))
        write_initramfs(scratch)
        self.process = subprocess.Popen([*qemu_command(scratch, accel or accelerator(scratch)), *qemu], cwd=scratch,
                                        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                        text=True, errors="replace")
        self.output = self.process.stdout  # the command's standard output and error, as they come
        self.timer = threading.Timer(timeout, self.process.kill)
        self.timer.start()

    def wait(self):
        """The command's exit status, or None if the guest died or ran out of time."""
        self.output.read()
        self.process.wait()
        status = self.scratch / "status"
        return int(status.read_text()) if status.exists() else None

    def cut_power(self):
        self.process.kill()
        self.process.wait()

    def console(self):
        log = self.scratch / "console.log"
        return log.read_text(errors="replace") if log.exists() else ""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.timer.cancel()
        self.cut_power()
        self.output.close()


def accelerator(scratch):
    """kvm if a guest really runs with it, else tcg: a nested host may offer a /dev/kvm that cannot boot one."""
    if "HUSH_VM_ACCEL" not in os.environ:
        os.environ["HUSH_VM_ACCEL"] = "tcg"
        if os.access("/dev/kvm", os.R_OK | os.W_OK) and re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()):
            with Machine(["true"], scratch, timeout=20, accel="kvm") as machine:
                if machine.wait() == 0:
                    os.environ["HUSH_VM_ACCEL"] = "kvm"
    return os.environ["HUSH_VM_ACCEL"]
