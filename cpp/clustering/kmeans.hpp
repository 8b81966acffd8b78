#pragma once
#include <span>
#include <vector>

#include "clustering/spectrum.hpp"

namespace pmle::clustering {

using Labels = std::vector<std::int32_t>;

/// k-means on the rows of the first eigenvectors and the profile, each row scaled to length 1. The
/// centres are the best of `tries` runs on a sample. A group that `seeds` holds starts at its mean
/// there, and rows with a `known` group stay in it. Either list may be empty, or hold -1.
Labels spectral_labels(const Spectrum& spectrum, int dimensions, int k,
                       std::span<const std::int32_t> seeds, std::span<const std::int32_t> known,
                       int tries, Random& random, int threads, Monitor& monitor);

}  // namespace pmle::clustering
