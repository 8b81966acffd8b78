#pragma once
#include "fitting/likelihood.hpp"

namespace pmle::fitting {

/// The pseudo-likelihood as an objective that the search can maximise: each pair's term becomes a
/// parabola in x_i x_j. That is exact for least squares, and for any loss on a space whose products
/// take at most three values: two points, or {-a, 0, a}.
struct Surrogate {
  /// An estimate `around` sharpens what is not exact: the parabolas' nodes, and a joint offset with
  /// missing pairs. Unless they must be `precise`, large dense tables are in single precision.
  Surrogate(const PseudoLikelihood& target, const search::Space& space,
            std::span<const double> around = {}, bool precise = false);

  search::Objective objective;
  bool exact;  // whether it differs from the pseudo-likelihood by a constant

 private:
  void tabulate(const PseudoLikelihood& target, const Parabola& parabola, bool precise);

  std::vector<PairTable> tables_;
};

}  // namespace pmle::fitting
