#pragma once
#include <atomic>

#include "search/dynamics.hpp"
#include "search/plan.hpp"

namespace pmle::search {

/// Chooses the fast dynamics of each run by its `index`, and keeps them within the time limit.
/// All threads share one.
class Drafter {
 public:
  Drafter(const Terrain& terrain, const Plan& plan, const Options& options, Monitor& monitor);

  /// Bifurcation is the quick route to a dense state, and annealing the safer one.
  Draft dense_draft(int index, Random& random);
  /// A search for a sparse state with entries about as large as those of `guide`.
  Draft sparse_draft(std::span<const double> guide, int index, Random& random);
  /// A quick guide for sparse_draft().
  Draft guide_draft(int index, Random& random);
  /// Anneals the draft on `values`, for a fraction of the planned steps.
  void cool(Draft& draft, std::span<const double> values, double heat, double fraction,
            Random& random);

  /// Whether a support of this size is too small for bifurcation to resolve.
  [[nodiscard]] bool sparse(double support) const;
  /// Whether another run may start. If not, the search counts as hurried.
  bool has_time();
  [[nodiscard]] bool hurried() const { return hurried_; }

 private:
  template <class Dynamics>
  void follow(double fraction, const Dynamics& dynamics);
  [[nodiscard]] std::vector<double> ladder(std::span<const double> x, int rungs,
                                           double stretch) const;
  [[nodiscard]] std::vector<double> usable_values(int index) const;
  [[nodiscard]] Style style_of(std::size_t choices, int index, Random& random) const;
  std::optional<Draft> bifurcated(std::span<const double> values, double fraction, int index,
                                  Random& random);
  Draft interval_draft(int index, Random& random);
  [[nodiscard]] Draft resting() const { return {std::vector(model_.n, model_.nearest(0))}; }

  const Model& model_;
  const Terrain& terrain_;
  const Plan& plan_;
  Monitor& monitor_;
  Range size_;
  int threads_;
  double time_limit_, reading_time_, deadline_;
  std::atomic<bool> hurried_ = false;
};

}  // namespace pmle::search
