#pragma once
#include <optional>
#include <span>
#include <vector>

#include "common/random.hpp"
#include "operator/field.hpp"
#include "search/constants.hpp"
#include "search/hamiltonian.hpp"
#include "search/schedule.hpp"

namespace pmle::search {

/// What the fast dynamics need of a Hamiltonian, in float and padded. All runs share one.
struct SiteScales {
  SiteScales(const Hamiltonian& hamiltonian, const Tuning& tuning);

  const Hamiltonian& hamiltonian;
  const Tuning& tuning;
  Aligned<float> field, diagonal;
  Aligned<float> truth;
  Aligned<float> mobility;  // 1 / the norm of a site's row; zero in the padding
  double large_norm = 1;    // of a row among the larger ones
  double small_norm = 1;
  double truth_square = 0;  // the mean of truth_i^2
  double amplitude = 0;     // of a typical entry; a quartic term or a window can hold it far inside
};

/// The fields at a state, kept up to date in the operators' fast form.
struct Fields {
  explicit Fields(const SiteScales& scales);

  /// Moves from x = 0 to the given x and x^2.
  void start_at(std::span<const float> x, std::span<const float> squares, float quantum);

  const Hamiltonian& hamiltonian;
  FastField linear;     // the weight of x_i: field + R x
  FastField quadratic;  // the weight of x_i^2: diagonal - quartic_weight K x^2
  float square_weight;  // -quartic_weight
};

/// A point of the space, with the multipliers of `AugmentedLagrangian` that were learnt on the way
/// to it.
struct Configuration {
  std::vector<double> x;
  Totals multipliers = {};
  bool coarse = false;  // whether x lies on a few points of an interval
};

/// Simulated bifurcation on the sorted `values`, or if there are none on the whole range of the
/// space, where it ignores a support size.
/// On a finite space it gives up if the matrix makes it unstable, and can begin near a `start`.
std::optional<Configuration> bifurcate(const SiteScales& scales, std::span<const double> values,
                                       const BifurcationParameters& parameters, Schedule& schedule,
                                       Random& random, std::span<const double> start = {});

/// Metropolis annealing on the sorted `values`, to which the configuration is first rounded.
/// `heat` is the first temperature: 1 melts the state, and near 0 only settles it.
void anneal(const SiteScales& scales, std::span<const double> values, double heat,
            Schedule& schedule, Random& random, Configuration& configuration);

/// Fixes the sites one by one at an end of the space, always the one with the strongest field from
/// those already fixed. It ignores all terms but the stored couplings and the field.
std::vector<double> decimate(const Hamiltonian& hamiltonian, Monitor& monitor);

/// Tabu search from x = 0, for states with few non-zero entries. `values` must include zero.
/// It keeps a support size exactly, and ignores the windows.
std::vector<double> tabu_search(const SiteScales& scales, std::span<const double> values,
                                Schedule& schedule, Random& random);

}  // namespace pmle::search
