// SciPy's conversion writes each entry to a random row and then sorts the rows, which takes several
// times as long on a large graph. Here entries go to a few bands of rows, and each band is sorted
// by radix while it is in cache.
#include "operator/edges.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "common/memory.hpp"

namespace pmle {
namespace {

struct KeyedWeight {
  std::uint64_t key;  // the row, above the bits of the column
  double weight;
};

/// A stable sort by the lowest `bits` of the keys. Returns whichever of the two holds the result.
std::span<KeyedWeight> radix_sort(std::span<KeyedWeight> entries, std::span<KeyedWeight> spare,
                                  int bits) {
  constexpr int kMostBits = 11;
  const int passes = (bits + kMostBits - 1) / kMostBits, width = (bits + passes - 1) / passes;
  const std::uint64_t mask = (1U << width) - 1;
  std::vector<std::size_t> places(mask + 1);
  for (int shift = 0; shift < bits; shift += width) {
    std::ranges::fill(places, 0);
    for (const KeyedWeight& entry : entries) ++places[entry.key >> shift & mask];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (const KeyedWeight& entry : entries) spare[places[entry.key >> shift & mask]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

}  // namespace

CompressedRows compress_edges(int n, std::span<const std::int32_t> sources,
                              std::span<const std::int32_t> targets,
                              std::span<const double> weights, bool mirror, Monitor& monitor) {
  const int column_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(n)));
  const int band_bits = std::clamp(static_cast<int>(std::bit_width(sources.size() >> 13)), 0,
                                   std::min(column_bits, 11));
  const int row_bits = column_bits - band_bits;
  const auto for_each_entry = [&](const auto& use) {
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (k % (1 << 20) == 0) monitor.poll();
      const std::uint64_t i = sources[k], j = targets[k];
      if (std::max(i, j) >= static_cast<std::uint64_t>(n))
        throw std::invalid_argument("an edge names a node that does not exist");
      use(i, j, k);
      if (mirror && i != j) use(j, i, k);
    }
  };
  std::vector<std::size_t> ends((n >> row_bits) + 1);
  for_each_entry([&](std::uint64_t i, std::uint64_t, std::size_t) { ++ends[i >> row_bits]; });
  const std::size_t count = std::reduce(ends.begin(), ends.end());
  std::vector<KeyedWeight> spare(std::ranges::max(ends));
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  const auto storage = large_buffer(count * sizeof(KeyedWeight));
  auto* entries = reinterpret_cast<KeyedWeight*>(storage.get());
  for_each_entry([&](std::uint64_t i, std::uint64_t j, std::size_t k) {
    entries[ends[i >> row_bits]++] = {i << column_bits | j, weights[k]};
  });

  CompressedRows rows = {std::vector<std::int64_t>(n + 1), {}, {}};
  rows.columns.reserve(count);
  rows.values.reserve(count);
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    monitor.poll();
    std::uint64_t last = ~std::uint64_t{0};
    for (const auto [key, weight] :
         radix_sort({entries + begin, entries + end}, std::span(spare).first(end - begin),
                    row_bits + column_bits)) {
      if (key == last) {
        rows.values.back() += weight;
        continue;
      }
      last = key;
      ++rows.starts[(key >> column_bits) + 1];
      rows.columns.push_back(static_cast<std::int32_t>(key & ((1U << column_bits) - 1)));
      rows.values.push_back(weight);
    }
    begin = end;
  }
  std::inclusive_scan(rows.starts.begin(), rows.starts.end(), rows.starts.begin());
  return rows;
}

}  // namespace pmle
