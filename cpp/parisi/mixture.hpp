#pragma once
#include <array>
#include <deque>

#include "parisi/expectation.hpp"
#include "parisi/quantities.hpp"
#include "parisi/witness.hpp"

namespace pmle::parisi {

/// A multiplier for each moment.
using Multipliers = std::array<double, kMoments>;

/// The average of phi(0, y) over all rows. Classes that differ only in their signals and fields
/// share one PDE, so the cost is that of the distinct site problems.
class Mixture {
 public:
  Mixture(const Rows& rows, double inverse_temperature);

  /// Where a moment's multiplier stands among the variables of `evaluate`.
  static Index index_of(Index moment, Index cells) {
    return moment == kNormMoment ? Expectation::kMu : 2 * cells + moment;
  }

  /// How many moments are followed: only S, M and v if the rest are multiples of those.
  [[nodiscard]] Index moments() const { return moments_; }
  /// As `Expectation::evaluate`, with the multipliers of the further moments as last variables.
  Jet& evaluate(std::span<const Cell> cells, const Multipliers& multipliers,
                const Resolution& resolution);
  /// The process of each site problem.
  std::vector<Diffusion::Part> parts(std::span<const Cell> cells, const Multipliers& multipliers,
                                     const Resolution& resolution);
  /// Frees the storage that is otherwise kept for the next evaluation.
  void release();

  [[nodiscard]] const Observables& observables() const { return observables_; }
  /// The most numbers that one site problem stores.
  [[nodiscard]] Index stored() const;
  /// The average over rows of phi(S, field), at this mu.
  [[nodiscard]] double terminal_value(double mu) const;
  /// The least |z| but 0, which is 0 if an interval reaches it.
  [[nodiscard]] double least_modulus() const { return least_modulus_; }

 private:
  struct Group {
    Group(const RowClass& first, double inverse_temperature)
        : first(first), site(first.space, inverse_temperature), expectation(site) {}

    [[nodiscard]] double mu(const Multipliers& multipliers) const {
      return first.mu(multipliers[kNormMoment], multipliers[kSquareMoment],
                      multipliers[kPlainNormMoment]);
    }

    const RowClass& first;
    Site site;
    Expectation expectation;
    std::vector<const RowClass*> members;
  };

  std::deque<Group> groups_;  // which cannot move
  Index moments_;
  double least_modulus_ = kInfinity;
  std::vector<Index> sources_;
  std::vector<double> factors_;
  Jet jet_;
  Observables observables_;
};

}  // namespace pmle::parisi
