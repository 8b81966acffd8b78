#pragma once
#include <vector>

#include "common/monitor.hpp"
#include "tensor/lanes.hpp"
#include "tensor/problem.hpp"

namespace pmle::tensor {

/// A problem of order m >= 2 as a uniform hypergraph, in rows of 32-bit integers.
///
/// A t-set lies in C(k - t, m - t) of the m-sets of a choice, so its weight is shared out among
/// those, the edges. A face is an (m - 1)-set; its row holds the edge face + v at v, and 0 at its
/// own vertices. Edges are rounded up, so no choice with a given score falls short of its target.
class Links {
 public:
  Links(const Problem& problem, Monitor& monitor);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] int blocks() const { return blocks_; }
  [[nodiscard]] const Lanes* row(Index face_rank) const { return &rows_[face_rank * blocks_]; }

  /// A lower bound on the sum of the edges within any choice that has at least this score.
  [[nodiscard]] Index target(Index score) const;

  /// Calls visit(row) for each face made of `vertex` and some of `members`.
  template <class Visit>
  void for_each_row(SetView members, int vertex, const Visit& visit) const {
    const Subsets& subsets = problem_.subsets();
    if (subsets.order() == 2) {
      visit(row(vertex));
    } else if (subsets.order() == 3) {
      for (const int member : members) {
        visit(row(subsets.binomial(std::max(member, vertex), 2) + std::min(member, vertex)));
      }
    } else {
      for_each_face(members, vertex, subsets.order() - 1,
                    [&](SetView face) { visit(row(subsets.rank(face))); });
    }
  }

 private:
  [[nodiscard]] std::int32_t* entries(Index face_rank) {
    return reinterpret_cast<std::int32_t*>(&rows_[face_rank * blocks_]);
  }
  /// Completes the rows, given each up to its face's least vertex.
  void mirror(Monitor& monitor);

  const Problem& problem_;
  int blocks_;
  Storage<Lanes> rows_;
  double scale_ = 1;
};

}  // namespace pmle::tensor
