"""Raw sensors and dark frames, through the command."""

import cv2
import numpy as np
from scipy import ndimage

from support import PLAIN, Case, main, psnr, read_y4m, write_y4m

ROWS, COLUMNS = 192, 256
LINEAR = ("--white-balance", "1,1", "--gamma", 1)


def scene(seed=1, rows=ROWS, columns=COLUMNS):
    """Linear RGB: grey and coloured regions with soft edges and fine texture."""
    rng = np.random.default_rng(seed)

    def field(size):
        values = ndimage.gaussian_filter(rng.normal(size=(rows, columns)), size)
        return values / values.std()

    shade = 0.25 + 0.05 * field(12) + 0.2 * (field(6) > 0.5) + 0.02 * field(1)
    coloured = field(14) > 0.3
    rgb = np.dstack([shade * np.exp(0.3 * field(10) * coloured) for _ in range(3)])
    return np.clip(ndimage.gaussian_filter(rgb, (0.6, 0.6, 0)), 0.01, 1)


def mosaic(rgb, order="RGGB"):
    out = np.empty(rgb.shape[:2])
    for i, name in enumerate(order):
        out[i // 2::2, i % 2::2] = rgb[i // 2::2, i % 2::2, "RGB".index(name)]
    return out


def bit_stream(values, depth):
    return np.packbits(values[..., None] >> np.arange(depth) & 1, bitorder="little")


def store(counts, depth, packing):
    counts = np.rint(counts).astype(np.uint16)
    if packing == "compact" or depth == 8:
        return bit_stream(counts, depth)
    if packing == "mipi":
        groups = counts.reshape(-1, 2 if depth == 12 else 4)
        tops = (groups >> depth - 8).astype(np.uint8)
        return np.hstack([tops, bit_stream(groups, depth - 8).reshape(len(groups), -1)])
    return (counts << 16 - depth if packing == "high" else counts).astype("<u2")


class Raw(Case):
    def developed(self, data, fourcc, *options, shape=(ROWS, COLUMNS)):
        """The first frame as coded RGB, from 0 to 255."""
        data.tofile(self.folder / "in.raw")
        self.hushcam("-i", "in.raw", "--size", f"{shape[1]}x{shape[0]}", "--format", fourcc, "-o", "out.y4m", "-y",
                     *PLAIN, *options)
        words, frames = read_y4m(self.folder / "out.y4m")
        depth = int(next(word for word in words if word.startswith("C444"))[5:] or 8)
        y, u, v = (plane / 2 ** (depth - 8) for plane in frames[0])
        y, u, v = (y - 16) / 219, (u - 128) / 224, (v - 128) / 224
        red, blue = y + 1.402 * v, y + 1.772 * u
        return 255 * np.dstack([red, (y - 0.299 * red - 0.114 * blue) / 0.587, blue])

    def test_demosaic_beats_opencv_by_2_db(self):
        rgb = scene()
        counts = np.rint(mosaic(rgb) * 65535).astype("<u2")
        ours = psnr(self.developed(counts, "RG16", *LINEAR), 255 * rgb)
        self.assertGreater(ours, psnr(cv2.cvtColor(counts, cv2.COLOR_BayerBG2RGB_EA) / 257, 255 * rgb) + 2)

    def test_every_depth_packing_alignment_and_pedestal_gives_one_picture(self):
        light = mosaic(scene() / (1.8, 1, 1.5))
        want = self.developed(store(light * 65535, 16, "low"), "RG16")
        for fourcc, depth, packing, black in (("RGGB", 8, "low", 0), ("RG10", 10, "low", 64), ("RG10", 10, "high", 64),
                                              ("pRAA", 10, "mipi", 16), ("RG10", 10, "compact", 0),
                                              ("RG12", 12, "high", 0), ("pRCC", 12, "mipi", 240),
                                              ("RG14", 14, "low", 1024), ("pREE", 14, "mipi", 0)):
            with self.subTest(fourcc=fourcc, packing=packing):
                options = ["--black-level", black] + ["--raw-packing", "compact"] * (packing == "compact")
                got = self.developed(store(black + light * (2**depth - 1 - black), depth, packing), fourcc, *options)
                self.assertLess(np.percentile(np.abs(got - want), 99.9), 3 if depth == 8 else 1)

    def test_every_order_gives_one_neutral_picture(self):
        rgb = ndimage.gaussian_filter(scene(), (3, 3, 0))
        want = 255 * (1.055 * rgb ** (1 / 2.4) - 0.055)
        for fourcc, order in (("RG12", "RGGB"), ("BA12", "GRBG"), ("GB12", "GBRG"), ("BG12", "BGGR")):
            got = self.developed(store(4095 * mosaic(rgb / (1.8, 1, 1.5), order), 12, "low"), fourcc)
            self.assertLess(np.percentile(np.abs(got - want)[2:-2, 2:-2], 99), 1.5, order)

    def test_hot_pixels_vanish_and_stars_stay(self):
        rng, shape = np.random.default_rng(2), (768, 1024)
        light = 0.5 * mosaic(scene(2, *shape)) + rng.normal(0, 0.003, shape)
        light[:64] *= 0.1
        stars = [(20 + i % 2, 30 + 41 * i) for i in range(20)]
        for i, (y, x) in enumerate(stars):
            profile = np.array([1, 1, 1] if i < 10 else [0.5, 1, 0.5])
            light[y - 1:y + 2, x - 1:x + 2] += 0.8 * np.outer(profile, profile)
        hot = rng.random(shape) < 0.001
        hot[:64] = False
        damaged = np.where(hot, rng.uniform(0.6, 1, shape), light)
        want, got = (self.developed(store(4095 * values.clip(0, 1), 12, "low"), "RG12", *LINEAR, *options, shape=shape)
                     for values, options in ((light, ("--defects", 0)), (damaged, ())))
        error = np.abs(got - want).max(2)
        self.assertGreater(np.mean(error[hot] < 20), 0.99)
        self.assertLess(error[16:26].max(), 2)

    def test_a_dark_gradient_brightens_without_banding_or_flicker(self):
        rng = np.random.default_rng(3)
        ramp = np.tile(np.linspace(0.2, 1, COLUMNS) / 16, (64, 1))
        for gamma in ("1", "auto"):
            store(np.array([4095 * ramp + rng.normal(0, 1.5, ramp.shape) for _ in range(16)]), 12, "low").tofile(
                self.folder / "in.raw")
            self.hushcam("-i", "in.raw", "--size", f"{COLUMNS}x64", "--format", "RG12", "--gamma", gamma,
                         "--brighten", "auto", "-o", "out.y4m", "-y", *PLAIN)
            luma = np.array([frame[0] for frame in read_y4m(self.folder / "out.y4m")[1]]) / 16
            profile = luma.mean((0, 1))
            self.assertGreater(profile[-1], 120)
            self.assertLess(np.abs(profile - ndimage.gaussian_filter1d(profile, 4))[16:-16].max(), 0.3)
            self.assertLess(np.abs(np.diff(luma.mean((1, 2)))).max(), 0.3)

    def test_the_noise_of_a_sensor_is_measured(self):
        rng, light = np.random.default_rng(5), mosaic(0.5 * scene() / (1.8, 1, 1.7))
        # The aim is 15%. Faint noise misses it, as docs/quality.md says, and is held to that stated limit.
        for electrons, error in ((25, 0.15), (100, 0.15), (300, 0.25), (1000, 0.25)):
            with self.subTest(electrons=electrons):
                counted = rng.poisson(electrons * light, (8, ROWS, COLUMNS)) + rng.normal(0, 1.5, (8, ROWS, COLUMNS))
                store((256 + 3839 * counted / electrons).clip(0, 4095), 12, "low").tofile(self.folder / "in.raw")
                run = ("-i", "in.raw", "--size", f"{COLUMNS}x{ROWS}", "--format", "RG12", "--black-level", 256,
                       "--white-balance", "1.8,1.7", "-o", "out.y4m", "-y")
                self.hushcam(*run, *PLAIN)
                luma = np.array([frame[0] for frame in read_y4m(self.folder / "out.y4m")[1]]) / 16
                self.hushcam(*run, "--stats", "stats.json")
                true = np.sqrt(luma.var(0, ddof=1).mean())
                self.assertAlmostEqual(self.stats()[-1]["noise_sigma"] / true, 1, delta=error)

    def test_a_black_level_above_white_is_refused(self):
        np.zeros((8, 8), "<u2").tofile(self.folder / "in.raw")
        self.refused("-i", "in.raw", "--size", "8x8", "--format", "RG10", "--black-level", 4096, "-o", "out.y4m",
                     saying="0 to 1022", status=2)


class DarkFrame(Case):
    BLOBS = ((0, 0), (40, 51), (100, 200), (ROWS - 3, 90), (71, COLUMNS - 3))

    def clip(self, name, luma, frames, blobs=BLOBS):
        rng, half = np.random.default_rng(frames), (ROWS // 2, COLUMNS // 2)
        y, u, v = luma + np.zeros((ROWS, COLUMNS)), np.full(half, 128.0), np.full(half, 128.0)
        for top, left in blobs:
            y[top:top + 3, left:left + 3] += 50
            v[top // 2:top // 2 + 2, left // 2:left // 2 + 2] += 25
        write_y4m(self.folder / name, [[p + rng.normal(0, 2, p.shape) for p in (y, u, v)] for _ in range(frames)])
        return read_y4m(self.folder / name)[1]

    def test_fixed_blobs_vanish_and_a_star_stays(self):
        luma = ndimage.gaussian_filter(200 * scene()[..., 1], 4)
        luma[150:153, 30:33] += 80
        want = self.clip("clean.y4m", luma, 2, ())
        self.clip("in.y4m", luma, 2)
        for frames in (1, 12):
            self.clip("dark.y4m", 18, frames)
            self.hushcam("-i", "in.y4m", "--dark-frame", "dark.y4m", "-o", "out.y4m", "-y", *PLAIN)
            for got, clean in zip(read_y4m(self.folder / "out.y4m")[1][1], want[1]):
                error = np.abs(got.astype(int) - clean)
                self.assertLess(error.max(), 10)
                self.assertLess(np.count_nonzero(error), 36 * len(self.BLOBS))

    def test_a_raw_stream_takes_a_raw_dark_frame(self):
        rng = np.random.default_rng(4)
        for name, level, spot in (("clean", 800, 0), ("in", 800, 900), ("dark", 0, 900)):
            counts = 256 + level + rng.normal(0, 2, (4, 48, 64))
            counts[:, 20:22, 31:33] += spot
            store(counts, 12, "low").tofile(self.folder / f"{name}.raw")
        for name, options in (("clean", ()), ("in", ("--dark-frame", "dark.raw"))):
            self.hushcam("-i", f"{name}.raw", "--size", "64x48", "--format", "RG12", "--black-level", 256,
                         "-o", f"{name}.y4m", *PLAIN, *options)
        want, got = (np.array(read_y4m(self.folder / name)[1], int) for name in ("clean.y4m", "in.y4m"))
        self.assertLess(np.abs(got - want).max() / 16, 2)

    def test_an_unfit_dark_frame_is_named(self):
        self.clip("in.y4m", 100, 1)
        write_y4m(self.folder / "small.y4m", [[np.zeros((8, 16))]], "mono")
        run = ("-i", "in.y4m", "-o", "out.y4m", *PLAIN, "--dark-frame")
        self.refused(*run, "small.y4m", saying=f"16x8.*{COLUMNS}x{ROWS}")
        self.refused(*run, "missing.y4m", saying="missing.y4m")
        self.refused(*run, "demo", saying="not a file", status=2)
        self.assertFalse((self.folder / "out.y4m").exists())
        self.clip("lit.y4m", 200 * scene()[..., 1], 1)
        self.assertRegex(self.hushcam(*run, "lit.y4m").stderr, "warning.*lens covered")


if __name__ == "__main__":
    main()
