#pragma once
#include <functional>
#include <map>

#include "parisi/problem.hpp"

namespace pmle::parisi {

/// Stands in for a law of many atoms with fewer, when the integrand is smooth.
class CoarseLaw {
 public:
  explicit CoarseLaw(const Law& law) : law_(law) {}

  /// Says whether the integrand is smooth enough for one panel between two atoms.
  using Smooth = std::function<bool(double, double)>;

  /// A law with the same first 15 moments on every panel. Panels are halved until they are smooth.
  const Law& at(const Smooth& smooth);

 private:
  void cover(std::ptrdiff_t first, std::ptrdiff_t last, const Smooth& smooth);

  const Law& law_;
  Law rule_;
  std::map<std::pair<std::ptrdiff_t, std::ptrdiff_t>, Law> panels_;  // by their ranges of atoms
};

}  // namespace pmle::parisi
