#pragma once
#include <array>
#include <optional>
#include <vector>

#include "common/monitor.hpp"
#include "parisi/problem.hpp"

namespace pmle::parisi {

struct Options {
  /// The value's error bound must be at most this times the largest of its terms but that in S.
  double tolerance = 1e-7;
  /// If set, m has at most this many steps, and the value is that upper bound.
  std::optional<int> steps;
  /// Also look hard for, and refine, the local maxima that lose.
  bool thorough = false;
};

struct Maximum {
  /// The value, S, M, v and the entropy.
  std::vector<double> readings;
  std::vector<double> errors;
  double ceiling = 0;  // the value at the best m, which is an upper bound
  double scale = 0;
  /// With these multipliers the terminal condition is the plain one, and m covers all of [0, S].
  double mu = 0;
  double lam = 0;
  double rho = 0;
  std::vector<double> widths;
  std::vector<double> heights;
  double susceptibility = 0;
  bool symmetry_broken = false;
};

/// The local maxima that were found, the highest first; none if the constraints cannot be met.
/// Those that could be global are solved to the tolerance.
std::vector<Maximum> solve(const Problem& problem, const Options& options, Monitor& monitor);

}  // namespace pmle::parisi
