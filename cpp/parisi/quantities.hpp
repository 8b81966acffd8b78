#pragma once
#include <vector>

namespace pmle::parisi {

/// The value and other quantities at one m, or their limits.
using Quantities = std::vector<double>;

/// The averages over rows that rows.hpp defines: S, M, v and R; and E x^2, E x0 x and E x.
enum Moment {
  kNormMoment,
  kOverlapMoment,
  kMeanMoment,
  kSquareMoment,
  kPlainNormMoment,
  kPlainOverlapMoment,
  kPlainMeanMoment,
  kMoments
};

/// Positions in Quantities: the value, the moments, and the entropy.
enum Quantity {
  kValue,
  kNormQuantity,
  kOverlapQuantity,
  kMeanQuantity,
  kSquareQuantity,
  kPlainNormQuantity,
  kPlainOverlapQuantity,
  kPlainMeanQuantity,
  kEntropyQuantity,
  kQuantities
};

struct Limit {
  Quantities estimate;
  Quantities error;
};

}  // namespace pmle::parisi
