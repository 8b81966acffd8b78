#pragma once
#include <vector>

#include "common/random.hpp"
#include "search/binary_quadratic.hpp"
#include "search/schedule.hpp"

namespace pmle::search {

/// A state of a binary quadratic problem with its local fields, in float64 and from the caller's
/// own matrix, and the search by chains of flips.
///
/// A chain flips one site, and then whichever other gains most, until all would lose.
/// Under a penalty it ends at another state that meets the constraints, by a swap or a longer
/// exchange, so its gain is on the scale of the objective however large the penalty is.
class Flips {
 public:
  /// Entries between the two ends move to the better one.
  Flips(const BinaryQuadratic& problem, std::vector<double> x, Monitor& monitor);

  [[nodiscard]] const std::vector<double>& x() const { return x_; }
  /// Computed afresh.
  [[nodiscard]] double value();

  /// Climbs until no change of one or two sites gains, or the time is out.
  void climb();
  /// Climbs, and tells whether most chains then lose far less than their first flips do, as under a
  /// penalty.
  [[nodiscard]] bool behind_barriers();
  /// Metropolis annealing, with about a chain from each site at each step. It ends at the best
  /// state of any.
  void anneal(Schedule& schedule, Random& random);

 private:
  template <class Use>
  void for_each_pair(const Use& use) const;
  void compute_fields();
  void climb_singly();
  [[nodiscard]] double gain(int i) const { return steps_[i] * local_[i]; }
  /// The neighbours that would then gain more than `floor` join `unstable_`.
  void flip(int i, double floor = Range().high);
  /// The sizes of the gains of a sample of chains, where they are far below that of the first flip.
  std::vector<double> losses_behind_barriers(Random& random);
  /// Runs a chain from site i, undoes it unless it gains more than `least`, and returns its gain.
  double chain(int i, double least);

  const BinaryQuadratic& problem_;
  Monitor& monitor_;
  double low_, high_;
  std::vector<double> x_, steps_, local_;
  std::vector<double> row_;
  std::vector<int> unstable_, chain_;
};

}  // namespace pmle::search
