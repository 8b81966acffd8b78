#pragma once
#include <map>

#include "parisi/problem.hpp"

namespace pmle::parisi {

/// Stands in for a law of many atoms with fewer, when the integrand is smooth.
class CoarseLaw {
 public:
  explicit CoarseLaw(const Law& law) : law_(law) {}

  /// A law with the same first 15 moments on every panel, none of which is wider than `width`.
  const Law& at(double width);

 private:
  const Law& law_;
  std::map<int, Law> by_depth_;
};

}  // namespace pmle::parisi
