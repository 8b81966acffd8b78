#pragma once
#include <vector>

#include "common/random.hpp"
#include "search/constants.hpp"
#include "search/lanes.hpp"
#include "search/schedule.hpp"
#include "search/spin_graph.hpp"

namespace pmle::search {

/// Simulated bifurcation of many replicas of a spin graph at once, one in each lane of a vector.
/// An edge then costs one load and one multiplication for all of them. Sites move in place:
///   y = gain (local field_i / norm of row i) - spring x_i + inertia v_i + noise,
///   x_i' = y clipped to [-1, 1],   v_i' = x_i' - x_i + wall (y - x_i').
/// This holds the graph in the form for that, which any number of threads may share.
class Replicas {
 public:
  Replicas(const SpinGraph& graph, const Tuning& tuning);

  /// The ends of one run: 32 states, or 16 on a graph too large for the cache.
  /// Quiet replicas all make some of the same mistakes, so `varied` gives half of them more noise.
  /// With a `start`, they begin there, and join the schedule with the share `heat` of it left.
  [[nodiscard]] Population run(Schedule& schedule, Random& random, bool varied,
                               const Spins* start = nullptr, double heat = 1) const;
  /// Whether a ball of sites has a surface about as large as its volume, as in a random graph and
  /// unlike in a lattice.
  [[nodiscard]] bool expander() const;

 private:
  struct Link {
    std::uint32_t site;
    Broadcast weight;
  };
  /// Consecutive sites of one degree, so that the loop over a row has a length to predict.
  struct Slice {
    int end, degree;
    std::uint32_t end_link;
  };

  template <int Width>
  Population run_lanes(Schedule& schedule, Random& random, bool varied, const Spins* start,
                       double heat) const;
  template <int Width, class Update>
  void sweep(const Lanes<Width>* x, const Update& update) const;

  const Tuning& tuning_;
  std::vector<int> places_;  // of the graph's sites in the order of a sweep
  std::vector<Slice> slices_;
  std::vector<Link> links_;
  std::vector<Broadcast> field_;
};

}  // namespace pmle::search
