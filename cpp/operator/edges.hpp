#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "common/monitor.hpp"

namespace pmle {

/// Compressed rows with sorted, distinct columns.
struct CompressedRows {
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

/// The matrix of some edges on n nodes. Repeats add up, in the order given, and a sum of 0 is still
/// stored. With `mirror`, each edge sets both of its entries.
CompressedRows compress_edges(int n, std::span<const std::int32_t> sources,
                              std::span<const std::int32_t> targets,
                              std::span<const double> weights, bool mirror, Monitor& monitor);

}  // namespace pmle
