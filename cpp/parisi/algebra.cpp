#include "parisi/algebra.hpp"

#include <Eigen/Cholesky>
#include <array>
#include <cmath>

#include "parisi/pack.hpp"

namespace pmle::parisi {

std::optional<Matrix> solve_positive(const Matrix& symmetric, const Matrix& right) {
  const Eigen::LLT<Matrix> factor(symmetric);
  if (factor.info() != Eigen::Success) return std::nullopt;
  Matrix solution = right;
  for (Index column = 0; column < right.cols(); ++column) {
    factor.solveInPlace(solution.col(column));
  }
  return solution;
}

Matrix solve_shifted(Matrix symmetric, const Matrix& right, double shift) {
  bool definite = true;
  for (int attempt = 0; attempt < 45; ++attempt, shift *= 10) {
    const double relative = std::pow(10.0, std::min(attempt, 6) - 15);
    symmetric.diagonal().array() += shift + relative * symmetric.diagonal().array().abs();
    const std::optional<Matrix> solution = solve_positive(symmetric, right);
    // The first shift that works may leave the matrix all but singular.
    if (solution && definite) return *solution;
    definite = solution.has_value();
  }
  return Matrix::Zero(right.rows(), right.cols());
}

// At these sizes, Eigen's product spends most of its time on packing its operands.
void add_inner_products(const MatrixView& left, const MatrixView& right, Eigen::Ref<Matrix> target,
                        bool upper) {
  const Index length = left.rows();
  for (Index row = 0; row < left.cols(); row += kLanes) {
    const Index rows = left.cols() - row;
    std::array<const double*, kLanes> lefts{};
    for (Index i = 0; i < kLanes; ++i) lefts[i] = left.col(row + std::min(i, rows - 1)).data();
    for (Index column = upper ? row : 0; column < right.cols(); column += 2) {
      const bool pair = column + 1 < right.cols();
      const double* first = right.col(column).data();
      const double* second = right.col(column + (pair ? 1 : 0)).data();
      std::array<Pack, kLanes> first_sums{}, second_sums{};
      const auto take = [&](Index at, Index count) {
        const Pack a = load_some(first + at, count);
        const Pack b = load_some(second + at, count);
#pragma GCC unroll 8
        for (int i = 0; i < kLanes; ++i) {
          const Pack factor = load_some(lefts[i] + at, count);
          first_sums[i] += factor * a;
          second_sums[i] += factor * b;
        }
      };
      Index at = 0;
      for (; at + kLanes <= length; at += kLanes) take(at, kLanes);
      if (at < length) take(at, length - at);
      const auto add = [&](double* entries, Pack sums) {
        store_some(entries, load_some(entries, rows) + sums, rows);
      };
      add(&target(row, column), totals(first_sums.data()));
      if (pair) add(&target(row, column + 1), totals(second_sums.data()));
    }
  }
}

Matrix inner_products(const MatrixView& left, const MatrixView& right) {
  Matrix products = Matrix::Zero(left.cols(), right.cols());
  add_inner_products(left, right, products);
  return products;
}

TrustStep trust_step(const Vector& gradient, const Matrix& hessian, double radius, double floor) {
  if (gradient.size() == 0) return {};
  Matrix lifted = hessian;
  lifted.diagonal().array() += floor;
  if (const auto newton = solve_positive(lifted, -gradient); newton && newton->norm() <= radius) {
    return {*newton, -gradient.dot(newton->col(0)) / 2, 0};
  }
  const EigenDecomposition spectrum = eigen_decomposition(lifted);
  const Eigen::ArrayXd slopes = inner_products(spectrum.vectors, gradient).array();
  // Measuring curvature from the lowest keeps the smallest denominator exact.
  const double least = std::max(-spectrum.values[0], 0.0);
  const Eigen::ArrayXd curvatures = spectrum.values.array() + least;
  // Off the floor of a curved valley the slope itself makes the curvature look negative.
  const bool saddle = least > 3 * gradient.norm();
  double damping = std::max(saddle ? 1e-3 * floor : least + 1e-3 * floor,
                            (slopes.abs() / radius - curvatures).maxCoeff());
  Eigen::ArrayXd step = -slopes / (curvatures + damping);
  for (int iteration = 0; iteration < 30 && step.matrix().norm() > 1.01 * radius; ++iteration) {
    const double length = step.matrix().norm();
    damping +=
        (length / radius - 1) * length * length / (step.square() / (curvatures + damping)).sum();
    step = -slopes / (curvatures + damping);
  }
  if (saddle) {  // the slope gives no direction, but the curvature does
    const double spare = radius * radius - step.tail(step.size() - 1).square().sum();
    step[0] = std::copysign(std::sqrt(std::max(spare, step[0] * step[0])), step[0]);
  }
  const double gain = -(step * (slopes + spectrum.values.array() * step / 2)).sum();
  return {inner_products(spectrum.vectors.transpose(), step.matrix()), gain, damping + least};
}

TrustStep bounded_step(const Vector& gradient, const Matrix& hessian, const Vector& lower,
                       double radius, double floor, std::vector<Index>& free) {
  const Index size = gradient.size();
  free.clear();
  for (Index i = 0; i < size; ++i) {
    if (lower[i] < 0 || gradient[i] < 0) free.push_back(i);
  }
  const double damping = trust_step(gradient(free), hessian(free, free), radius, floor).damping;
  Matrix damped = hessian;
  damped.diagonal().array() += 1.01 * damping;
  // An active set: walk to the first bound met, and let go of the one that holds back most.
  Vector step = Vector::Zero(size);
  for (Index round = 0; round < 3 * size; ++round) {
    Vector slope = gradient + inner_products(damped, step);
    const Vector direction = solve_shifted(damped(free, free), -slope(free), floor);
    double length = 1;
    for (Index i = 0; i < direction.size(); ++i) {
      if (direction[i] < 0)
        length = std::min(length, (lower[free[i]] - step[free[i]]) / direction[i]);
    }
    step(free) += length * direction;
    if (length < 1) {
      std::vector<Index> moving;
      for (Index i = 0; i < direction.size(); ++i) {
        const Index at = free[i];
        if (direction[i] < 0 && step[at] - lower[at] <= -1e-12 * direction[i]) {
          step[at] = lower[at];
        } else {
          moving.push_back(at);
        }
      }
      free = moving;
      continue;
    }
    slope = gradient + inner_products(damped, step);
    slope(free).setZero();
    Index held = 0;
    if (size == 0 || slope.minCoeff(&held) > -100 * floor) break;
    free.push_back(held);
  }
  if (step.norm() > 2 * radius) step *= 2 * radius / step.norm();
  // Shortening can spoil a step along negative curvature, which must not pass for convergence.
  return {step, std::abs(step.dot(gradient + inner_products(hessian, step) / 2)), damping};
}

}  // namespace pmle::parisi
