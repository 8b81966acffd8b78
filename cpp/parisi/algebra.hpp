#pragma once
#include <Eigen/Core>
#include <optional>
#include <vector>

#include "common/eigensolver.hpp"

// The few dense factorisations that the solver needs, compiled once.
namespace pmle::parisi {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

inline Vector to_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

/// The solution of symmetric x = right, or nothing if the matrix is not positive definite.
std::optional<Matrix> solve_positive(const Matrix& symmetric, const Matrix& right);

/// The same with a shift of the diagonal, from `shift` upwards, that makes it safely definite.
Matrix solve_shifted(Matrix symmetric, const Matrix& right, double shift);

using MatrixView = Eigen::Ref<const Matrix>;

/// Adds left' right to the target's top left corner. With `upper`, entries below the diagonal may
/// be left out.
void add_inner_products(const MatrixView& left, const MatrixView& right, Eigen::Ref<Matrix> target,
                        bool upper = false);

/// left' right.
Matrix inner_products(const MatrixView& left, const MatrixView& right);

struct TrustStep {
  Vector step;
  double gain = 0;     // how far the model falls
  double damping = 0;  // added to the diagonal; 0 for a plain Newton step
};

/// Minimises gradient.s + s'(hessian)s / 2 over |s| <= radius. Curvature and slope below `floor`
/// count as rounding.
TrustStep trust_step(const Vector& gradient, const Matrix& hessian, double radius, double floor);

/// The same with each s_i at least lower_i, which is 0 or less. Gives the entries left `free`.
TrustStep bounded_step(const Vector& gradient, const Matrix& hessian, const Vector& lower,
                       double radius, double floor, std::vector<Index>& free);

}  // namespace pmle::parisi
