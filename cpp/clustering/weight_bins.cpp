#include "clustering/weight_bins.hpp"

#include <cmath>

namespace pmle::clustering {

WeightBins::WeightBins(std::vector<double> sample, double edges, int most) {
  std::ranges::sort(sample);
  // About edges^(1/3) bins balance the error of binning against that of each bin's parameter.
  const double bins = std::clamp(std::cbrt(edges), 2.0, most / 2.0 - 1);
  const auto share = static_cast<std::ptrdiff_t>(static_cast<double>(sample.size()) / bins);
  const std::ptrdiff_t least = share / 4;
  const auto zero = std::ranges::lower_bound(sample, 0.0);
  for (auto first = sample.begin(); first != sample.end();) {
    const auto stop = first < zero ? zero : sample.end();
    const auto full = first + std::min(share, stop - first - 1);
    // Equal weights stay together, in this bin or the next.
    auto last = std::lower_bound(first, stop, *full);
    if (last - first <= least) last = std::upper_bound(first, stop, *full);
    if (stop - last <= least || std::ssize(medians) + 2 >= most) last = stop;
    if (first != sample.begin()) borders.push_back(first == zero ? 0.0 : *first);
    medians.push_back(first[(last - first) / 2]);
    first = last;
  }
}

}  // namespace pmle::clustering
