#pragma once
#include <Eigen/Eigenvalues>
#include <array>
#include <cmath>

namespace pmle {

/// Increasing nodes and their weights.
struct GaussRule {
  Eigen::ArrayXd nodes;
  Eigen::ArrayXd weights;
};

/// The Gauss rule of a measure of total `mass`, from its tridiagonal Jacobi matrix: the nodes are
/// the eigenvalues, and a weight is `mass` times the square of an eigenvector's first entry
/// (Golub and Welsch).
inline GaussRule gauss_rule(const Eigen::VectorXd& diagonal, const Eigen::VectorXd& subdiagonal,
                            double mass) {
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal, subdiagonal);
  return {solver.eigenvalues(), mass * solver.eigenvectors().row(0).transpose().array().square()};
}

/// The Gauss-Legendre rule on [-1, 1] with 1 to 32 nodes.
inline const GaussRule& gauss_legendre(int nodes) {
  static const auto rules = [] {
    std::array<GaussRule, 33> all;
    for (int size = 1; size < std::ssize(all); ++size) {
      Eigen::VectorXd subdiagonal(size - 1);
      for (int k = 1; k < size; ++k) subdiagonal[k - 1] = k / std::sqrt(4.0 * k * k - 1);
      const GaussRule rule = gauss_rule(Eigen::VectorXd::Zero(size), subdiagonal, 2);
      // Exact symmetry and mass keep rounding from adding up over many panels.
      const Eigen::ArrayXd weights = rule.weights + rule.weights.reverse();
      all[size] = {(rule.nodes - rule.nodes.reverse()) / 2, 2 * weights / weights.sum()};
    }
    return all;
  }();
  return rules[nodes];
}

}  // namespace pmle
