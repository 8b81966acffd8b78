#pragma once
#include <vector>

namespace pmle::parisi {

/// The value and other quantities at one m, or their limits.
using Readings = std::vector<double>;

/// Positions in Readings.
enum Reading { kValue, kNormReading, kOverlapReading, kMeanReading, kEntropyReading };

struct Limit {
  Readings estimate;
  Readings error;
};

}  // namespace pmle::parisi
