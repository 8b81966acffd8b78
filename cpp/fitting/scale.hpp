#pragma once
#include "fitting/maximum.hpp"

namespace pmle::fitting {

/// Least squares on a finite space, with its scale fitted together with x.
///
/// `unit` is the objective at strength 1, where the snr equals the residuals' root mean square; a
/// negative gain stands for groups that repel. At strength s its first term is a s - b s^2 / 2, so
/// the best s for an x is a / b. The search and that regression alternate. `eigenvector` is the top
/// one of the signed residuals, which suggests a second start; it may be empty.
Maximum fit_scale(const PseudoLikelihood& unit, const Searcher& searcher,
                  std::span<const double> eigenvector);

}  // namespace pmle::fitting
