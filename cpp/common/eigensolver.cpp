#include "common/eigensolver.hpp"

#include <Eigen/Eigenvalues>

namespace pmle {

using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

EigenDecomposition eigen_decomposition(const Eigen::MatrixXd& symmetric) {
  const Solver solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

Eigen::VectorXd eigenvalues(const Eigen::MatrixXd& symmetric) {
  return Solver(symmetric, Eigen::EigenvaluesOnly).eigenvalues();
}

}  // namespace pmle
