#pragma once
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "tensor/storage.hpp"
#include "tensor/subsets.hpp"

namespace pmle::tensor {

/// All that the likelihood needs of a tensor Y of order d. The weight of a set T is the sum of the
/// entries whose indices make up exactly T, so that for x on the support S, <Y, x^(x)d> is `height`
/// times the sum of the weights of the subsets of S. These have at most min(d, k) members.
struct Weights {
  Weights(int p, int k, int d) : subsets(p, std::min(k, d)), k(k), values(subsets.size()) {}

  /// The sum of the weights within the increasing `support`.
  [[nodiscard]] double total(SetView support) const;

  Subsets subsets;
  int k;
  double height = 1;  // kept apart, so that integer data add and tie exactly
  Storage<double> values;
};

struct Range {
  double lowest;
  double highest;
};

/// Of one or more values.
Range range_of(std::span<const double> values, Monitor& monitor);

/// `tensor` holds p^d entries in row-major order, and need not be symmetric.
Weights reduce(std::span<const double> tensor, int p, int k, int d, Monitor& monitor);

/// Each entry of `tensor` becomes k^(-d/2) times the number that `table`
/// holds for its set of indices. It must start as zeros, which is right for sets of more than k.
void expand(std::span<const double> table, int p, int k, int d, std::span<double> tensor,
            Monitor& monitor);

/// For each t up to min(d, k), the share of the k^d entries of x^(x)d that one t-set accounts for.
std::vector<double> entry_shares(int k, int d);

}  // namespace pmle::tensor
