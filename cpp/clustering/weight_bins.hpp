#pragma once
#include <algorithm>
#include <vector>

namespace pmle::clustering {

/// Bins of edge weights. A bin holds weights of one sign, and enough edges to learn from.
struct WeightBins {
  /// `sample` holds weights of edges drawn evenly from `edges` of them.
  WeightBins(std::vector<double> sample, double edges, int most);

  [[nodiscard]] int of(double weight) const {
    int kind = 0;
    for (const double border : borders) kind += static_cast<int>(weight >= border);
    return kind;
  }

  std::vector<double> borders;  // the least weight of each bin but the first
  std::vector<double> medians;
};

}  // namespace pmle::clustering
