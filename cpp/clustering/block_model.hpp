#pragma once
#include "clustering/graph.hpp"

namespace pmle::clustering {

/// Sums over the nodes and edges of one sweep, under the posterior. Edges count at both ends.
struct Expectations {
  Expectations(int k, int kinds);
  void operator+=(const Expectations& other);

  Eigen::MatrixXd edges;     // between each two groups
  Eigen::MatrixXd exposure;  // how many there would be if every affinity were 1
  Eigen::ArrayXd inside;     // of each kind, the edges within a group
  /// For each group, the sums of these over the nodes, for the posterior psi and the prior pi.
  enum { kPsi, kPsiSquare, kPsiDegree, kPsiDegreeSquare, kPi, kSlope, kCurvature, kSums };
  Eigen::ArrayXXd nodes;
  double log_likelihood = 0;  // Bethe's, over that of one group
  double change = 0;          // sum |psi - psi before the sweep|
  double polarisation = 0;    // sum |psi - pi|
};

/// The degree-corrected block model.
///
/// Node i is in group r with a probability proportional to exp(level_r + slope_r phi_i), where phi
/// grows with the degree; the slopes are 0 if degrees vary widely within the groups.
/// Between groups r and s, a pair has theta_i theta_j affinity_rs / sum theta edges on average.
/// An edge is of kind t with probability within_t P(t) if r = s, and otherwise across_t P(t).
class BlockModel {
 public:
  BlockModel(const Graph& graph, int k);

  /// The M step. Affinities are shrunk towards one value within the groups and one between them,
  /// as far as their spread allows, because free ones overfit a small graph.
  void refit(const Expectations& sums, bool accelerate);

  /// Weakens the contrasts until the graph would be at the Kesten-Stigum threshold under them.
  void temper(const Expectations& sums);

  [[nodiscard]] int k() const { return static_cast<int>(level.size()); }

  Eigen::ArrayXd level, slope;
  Eigen::MatrixXd affinity;
  /// If it is not empty, affinity_rs = factor_r factor_s for r != s.
  Eigen::VectorXd factor;
  Eigen::ArrayXd within, across;
  double cost = 0;  // minus the log of the Occam factor of all these

 private:
  [[nodiscard]] Eigen::ArrayXd size_information(const Expectations& sums) const;
  Eigen::ArrayXd size_step(const Expectations& sums);
  void refit_slopes(const Expectations& sums);
  void refit_affinities(const Eigen::MatrixXd& edges, const Eigen::MatrixXd& exposure);

  const Graph* graph_;
  Eigen::ArrayXd last_score_, trust_;
};

}  // namespace pmle::clustering
