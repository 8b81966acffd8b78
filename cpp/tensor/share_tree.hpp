#pragma once
#include <vector>

#include "tensor/frontier.hpp"
#include "tensor/incumbent.hpp"

namespace pmle::tensor {

/// Bounds what each candidate can bring to a choice. A set with t vertices still to be picked gives
/// each of them 1/t of its weight, and a candidate is credited with its heaviest such sets.
class Shares {
 public:
  enum Role : char { kExcluded, kCandidate, kMember };

  Shares(const Problem& problem, Monitor& monitor);

  [[nodiscard]] const Problem& problem() const { return problem_; }

  /// For sets of two or more new vertices, once `members` vertices have been picked.
  [[nodiscard]] Index credit(int vertex, int members, std::span<const Role> roles) const;

  /// No choice scores more than this.
  [[nodiscard]] Index bound() const;

 private:
  /// Each vertex's `length` heaviest sets of one size, in descending order.
  struct Heaviest {
    Index length = 0;
    std::vector<Index> weights;
    std::vector<int> partners;  // the other size - 1 vertices of each set
  };
  [[nodiscard]] Heaviest heaviest(int size, Monitor& monitor) const;

  const Problem& problem_;
  std::vector<Heaviest> by_size_;
};

/// Branch and bound that takes or excludes the most promising vertex, and bounds a node by its
/// best shares. It is strong where the density tree is weak: on outliers, hubs, ties and strong
/// signals. Once it is exhausted, the incumbent is the maximum.
Frontier share_tree(const Shares& shares, Incumbent& incumbent);

}  // namespace pmle::tensor
