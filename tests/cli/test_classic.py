"""The classic filters against OpenCV, scikit-image and SciPy."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.restoration import denoise_tv_chambolle

from support import PLAIN, Case, main, psnr, read_y4m, write_y4m


def scene(rows, columns, seed, shift=0, sigma=10):
    """Smooth shading with hard-edged islands, and noise, in 8-bit levels."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(rows, columns + 64)), 5)
    field = field[:, shift:shift + columns] / field.std()
    noise = np.random.default_rng([seed, shift]).normal(0, sigma, field.shape)
    return np.clip(110 + 25 * field + 70 * (field > 0.7) + noise, 0, 255)


def frame(shift=0, sigma=10):
    shapes = ((67, 101), (34, 51), (34, 51))
    return [np.rint(scene(*shape, seed, shift, sigma)).astype(np.uint8) for seed, shape in enumerate(shapes)]


class Classic(Case):
    def filtered(self, frames, *options, chroma="420jpeg"):
        write_y4m(self.folder / "in.y4m", frames, chroma)
        self.hushcam("-i", "in.y4m", "-o", "out.y4m", "-y", *PLAIN, *options)
        result = read_y4m(self.folder / "out.y4m")[1]
        self.assertEqual(len(result), len(frames))
        return result

    def assert_within_one(self, got, want):
        self.assertGreaterEqual(np.mean(np.abs(got.astype(float) - want) <= 1), 0.999)

    def test_nlm_equals_opencv_in_both_norms(self):
        y, u, v = frame()
        for name, norm, patch in (("l2", cv2.NORM_L2, 7), ("l1", cv2.NORM_L1, 3)):
            with self.subTest(name):
                got = self.filtered([[y, u, v]], "--nlm-h", 12, "--nlm-h-chroma", 9, "--nlm-norm", name,
                                    "--nlm-patch", patch)[0]
                for plane, source, h in ((got[0], y, 12), (np.dstack(got[1:]), np.dstack((u, v)), 9)):
                    self.assert_within_one(plane, cv2.fastNlMeansDenoising(source, [h], None, patch, 21, norm))

    def test_nlm_equals_opencv_at_16_bits(self):
        y = np.rint(scene(67, 101, 1) * 257).astype(np.uint16)
        got = self.filtered([[y]], "--nlm-h", 10, "--nlm-norm", "l1", "--nlm-patch", 3, chroma="mono16")[0][0]
        self.assert_within_one(got, cv2.fastNlMeansDenoising(y, [10 * 256], None, 3, 21, cv2.NORM_L1))

    def test_tv_converges_to_scikit_image(self):
        source = frame()
        for got, plane in zip(self.filtered([source], "--tv", 15, "--tv-iterations", 300)[0], source):
            want = denoise_tv_chambolle(plane.astype(float), 15, 1e-9, 2000)
            self.assertLess(np.sqrt(np.mean((got - want) ** 2)), 0.5)

    def test_gauss_equals_scipy_from_first_frame_to_last(self):
        clip = [frame(shift) for shift in range(14)]
        got = self.filtered(clip, "--gauss", "1.6,0.9,1.2")
        for plane, sigmas in enumerate(((1.2, 0.9, 1.6), (1.2, 0.45, 0.8), (1.2, 0.45, 0.8))):
            want = ndimage.gaussian_filter(np.array([f[plane] for f in clip], float), sigmas, mode="nearest")
            self.assertLess(np.abs(np.array([f[plane] for f in got]) - want).max(), 0.52)

    def test_block_mode_follows_the_measured_noise(self):
        clean = scene(96, 128, 1, sigma=0)
        rng = np.random.default_rng(1)
        for sigma in (4, 12):
            clip = [[np.rint(clean + rng.normal(0, sigma, clean.shape))] for _ in range(8)]
            blind, told = (psnr(self.filtered(clip, "--temporal", 1, "--temporal-mode", "block", "--noise", noise,
                                              chroma="mono")[-1][0], clean) for noise in ("auto", sigma))
            self.assertGreater(blind, told - 0.3)
            self.assertGreater(blind, psnr(clip[-1][0], clean) + 3)

    def test_bad_windows_and_sigmas_are_refused_with_their_range(self):
        for option, value, saying in (("--nlm-patch", 4, "odd.*1 to 15"), ("--nlm-search", 43, "3 to 41"),
                                      ("--gauss", "1,-1,0", "0 to 16"), ("--tv", -1, "0 to 255")):
            self.refused("-i", "demo", "-o", "out.y4m", option, value, saying=saying, status=2)


if __name__ == "__main__":
    main()
