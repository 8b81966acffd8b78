// Eigen's solver for symmetric matrices takes long to compile, so every engine calls this copy.
#pragma once
#include <Eigen/Core>

namespace pmle {

struct EigenDecomposition {
  Eigen::VectorXd values;  // increasing
  Eigen::MatrixXd vectors;
};

/// Both read only the lower triangle.
EigenDecomposition eigen_decomposition(const Eigen::MatrixXd& symmetric);
Eigen::VectorXd eigenvalues(const Eigen::MatrixXd& symmetric);

}  // namespace pmle
