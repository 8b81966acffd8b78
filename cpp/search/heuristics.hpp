#pragma once
#include <atomic>

#include "search/budget.hpp"
#include "search/dynamics.hpp"

namespace pmle::search {

/// Chooses the fast dynamics of each run by its `index`, and keeps them within the time limit.
/// All threads share one.
class Heuristics {
 public:
  Heuristics(const SiteScales& scales, const Budget& budget, const Options& options,
             Monitor& monitor);

  /// Bifurcation is the quick route to a state of full support, and annealing the safer one.
  Configuration dynamics_run(int index, Random& random);
  /// A run on two values that starts from x, and ends in the same valley or one near it.
  Configuration continued_run(Configuration start, Random& random);
  /// A search for a small support with entries about as large as those of `pilot`.
  Configuration tabu_run(std::span<const double> pilot, int index, Random& random);
  /// A quick pilot for tabu_run().
  Configuration pilot_run(int index, Random& random);
  /// Anneals the configuration on `values`, for a fraction of the planned steps.
  void cool(Configuration& configuration, std::span<const double> values, double heat,
            double fraction, Random& random);

  /// Whether a support of this size is small, and a tabu run has the steps to build it.
  [[nodiscard]] bool suits_tabu(double support) const;
  /// Whether another run may start. If not, the search counts as truncated.
  bool has_time();
  [[nodiscard]] bool truncated() const { return truncated_; }

 private:
  /// Whether a support of this size is too small for bifurcation to resolve.
  [[nodiscard]] bool small(double support) const;
  template <class Dynamics>
  void follow(double fraction, const Dynamics& dynamics);
  [[nodiscard]] std::vector<double> coarse_grid(std::span<const double> x, int points,
                                                double stretch) const;
  [[nodiscard]] std::vector<double> usable_values(int index) const;
  [[nodiscard]] BifurcationParameters parameters_of(std::size_t choices, int index,
                                                    Random& random) const;
  std::optional<Configuration> bifurcated(std::span<const double> values, double fraction,
                                          int index, Random& random);
  Configuration interval_run(int index, Random& random);
  [[nodiscard]] Configuration at_zero() const {
    return {std::vector(hamiltonian_.n, hamiltonian_.space.nearest(0))};
  }

  const Hamiltonian& hamiltonian_;
  const SiteScales& scales_;
  const Budget& budget_;
  Monitor& monitor_;
  Range size_;
  int threads_;
  double time_limit_, reading_time_, deadline_;
  std::atomic<bool> truncated_ = false;
};

}  // namespace pmle::search
