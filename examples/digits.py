"""
What is under the noise?
========================

This buries scikit-learn's 1,797 images of digits in noise, hides a fifth of their pixels, and
recovers them from the factors of the table of images by pixels.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import pmle

images = load_digits().data
random = np.random.default_rng(0)
noisy = images + random.normal(scale=6, size=images.shape)
noisy[random.random(noisy.shape) < 0.2] = np.nan

found = pmle.factorize(noisy)
recovered = found.reconstruct()
before, after = np.nanstd(noisy - images), np.std(recovered - images)
print(f"With {found.rank} factors, the error in a pixel falls from {before:.1f} to {after:.1f}")
assert after < 0.6 * before

tables = {"true": images, "observed": noisy, "recovered": recovered}
figure, rows = plt.subplots(3, 8, figsize=(8, 3.4), subplot_kw={"xticks": [], "yticks": []})
for axes, (name, table) in zip(rows, tables.items(), strict=True):
    axes[0].set_ylabel(name)
    for ax, image in zip(axes, table, strict=False):
        ax.imshow(image.reshape(8, 8), cmap="gray_r", vmin=0, vmax=16)
plt.savefig("digits.png", dpi=100)
