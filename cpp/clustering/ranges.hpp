#pragma once
#include <Eigen/Core>

#include "common/parallel.hpp"

namespace pmle::clustering {

constexpr Eigen::Index kRowsAtOnce = 4096;

/// Calls use(first row, count) on fixed ranges that cover n rows.
template <class Use>
void for_ranges(Eigen::Index n, int threads, Monitor& monitor, const Use& use) {
  parallel_for((n + kRowsAtOnce - 1) / kRowsAtOnce, threads, monitor, [&](std::int64_t range, int) {
    use(range * kRowsAtOnce, std::min(kRowsAtOnce, n - range * kRowsAtOnce));
  });
}

/// The sum of the matrices term(first row, count), in an order that no thread changes.
template <class Term>
Eigen::MatrixXd sum_ranges(Eigen::Index n, int threads, Monitor& monitor, const Term& term) {
  std::vector<Eigen::MatrixXd> terms((n + kRowsAtOnce - 1) / kRowsAtOnce);
  for_ranges(n, threads, monitor, [&](Eigen::Index first, Eigen::Index count) {
    terms[first / kRowsAtOnce] = term(first, count);
  });
  for (std::size_t range = 1; range < terms.size(); ++range) terms[0] += terms[range];
  return terms[0];
}

}  // namespace pmle::clustering
