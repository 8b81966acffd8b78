#pragma once
#include <vector>

namespace pmle::parisi {

/// The value and other quantities at one m, or their limits.
using Quantities = std::vector<double>;

/// Positions in Quantities.
enum Quantity {
  kValue,
  kNormQuantity,
  kOverlapQuantity,
  kMeanQuantity,
  kEntropyQuantity,
  kQuantities
};

struct Limit {
  Quantities estimate;
  Quantities error;
};

}  // namespace pmle::parisi
