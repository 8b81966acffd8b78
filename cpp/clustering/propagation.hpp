#pragma once
#include "clustering/block_model.hpp"
#include "clustering/message_passing.hpp"

namespace pmle::clustering {

/// Belief propagation on a `BlockModel`. With W the affinities as an edge's kind modifies them,
///
///   psi_i  ~  prior_i exp(-W exposure_i) prod_j W a_ji,     a_ji  ~  psi_j / (W a_ij),
///
/// where a_ji is j's posterior without the edge to i, and exposure_i is the number of edges that
/// i would send to each group by chance.
///
/// No message is delivered. Node i keeps the factor W a_ij that j will apply, and divides j's
/// marginal by it. So the data of the edges are read in order, only marginals are read at random,
/// and the exposure always agrees with what is read, which takes the stiffness out of it.
class Propagation {
 public:
  Propagation(const Graph& graph, const Labels& start, int k, int threads, Monitor& monitor);

  /// Updates each node once. Nodes with a `known` group stay in it. Without `expect`, the result
  /// is empty.
  Expectations sweep(const BlockModel& model, const Labels& known, bool expect);

  [[nodiscard]] Block& marginals() { return marginals_; }

 private:
  struct Weights;
  template <int K, bool Kinds>
  class Run;

  const Graph* graph_;
  int k_, threads_;
  Monitor* monitor_;
  Eigen::ArrayXf features_;  // phi
  Block marginals_, updated_;
  Aligned<Lanes> factors_;  // k for each lane of edges
  Aligned<float>
      delayed_;  // for an edge within a batch, the factor that its far end has yet to use
  std::vector<Aligned<Lanes>> scratch_;  // for each thread
  Eigen::MatrixXd shares_;               // of theta in each group, for each run
  bool fresh_ = true;                    // whether the factors are all 1, and not yet written
};

/// Alternates sweeps with refits of the model, until neither moves.
FixedPoint propagate(const Graph& graph, const Labels& start, const Labels& known, int k,
                     Schedule schedule, int threads, Monitor& monitor);

}  // namespace pmle::clustering
