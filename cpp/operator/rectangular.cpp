#include "operator/rectangular.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/random.hpp"
#include "operator/numeric.hpp"

namespace pmle {

void Rectangular::load(const Residuals& residuals, Monitor& monitor) {
  const int lines = table_.axis(0), places = table_.axis(1);
  load_lines({{residuals.scales[lines], residuals.scales[places]},
              {residuals.fit[lines], residuals.fit[places]},
              residuals.clip},
             monitor);
}

std::vector<double> Rectangular::times(const Terms& terms, int side, std::span<const double> block,
                                       Monitor& monitor) const {
  const std::size_t n = size(side), m = size(1 - side);
  if (block.size() % m != 0) throw std::invalid_argument("the block has the wrong length");
  const std::size_t vectors = block.size() / m;
  std::vector<double> scaled(block.size());
  for (std::size_t q = 0; q < vectors; ++q) {
    for (std::size_t j = 0; j < m; ++j)
      scaled[q * m + j] = terms.scales[1 - side][j] * block[q * m + j];
  }
  std::vector<double> images = product(table_.axis(side), 1, scaled, monitor);
  for (std::size_t q = 0; q < vectors; ++q) {
    double* __restrict image = images.data() + q * n;
    for (std::size_t i = 0; i < n; ++i) image[i] *= terms.scales[side][i];
    for (std::size_t k = 0; k < terms.low_rank[side].size() / n; ++k) {
      const double total = dot(terms.low_rank[1 - side].subspan(k * m, m), block.subspan(q * m, m));
      const double* vector = terms.low_rank[side].data() + k * n;
      for (std::size_t i = 0; i < n; ++i) image[i] += total * vector[i];
    }
  }
  return images;
}

std::vector<double> Rectangular::power_sums(int side, int power, std::span<const double> weights,
                                            Monitor& monitor) const {
  if (std::ssize(weights) != size(1 - side) || (power != 2 && power != 4))
    throw std::invalid_argument("expected the power 2 or 4, and one weight for each entry");
  return product(table_.axis(side), power, weights, monitor);
}

std::vector<int> Rectangular::runs(std::int64_t entries, int step) const {
  // A run is worth a thread, and long enough to outweigh a sum of its own for every place.
  const std::int64_t least = std::max<std::int64_t>(1 << 18, 64 * std::int64_t{table_.count(1)});
  const std::int64_t steps = (table_.count(0) + step - 1) / step;
  const auto count = std::min(clip<std::int64_t>(entries / least, 1, kMostRuns), steps);
  std::vector<int> firsts(count + 1);
  for (int run = 0; run <= count; ++run) firsts[run] = static_cast<int>(steps * run / count * step);
  return firsts;
}

Sides<std::vector<std::uint32_t>> Rectangular::sign_keys(std::uint64_t seed) const {
  Sides<std::vector<std::uint32_t>> keys;
  for (int side = 0; side < 2; ++side) {
    Random random(seed, table_.symmetric ? 0 : side);
    std::vector<std::uint32_t>& own = keys[table_.axis(side)];
    own.resize(size(side));
    for (std::uint32_t& key : own) key = static_cast<std::uint32_t>(random.bits());
  }
  return keys;
}

}  // namespace pmle
