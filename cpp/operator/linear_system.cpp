#include "operator/linear_system.hpp"

#include <Eigen/IterativeLinearSolvers>

// The wrapper that Eigen's manual asks for under "Matrix-free solvers".
namespace pmle {
class ImplicitMatrix;
}

template <>
struct Eigen::internal::traits<pmle::ImplicitMatrix> : traits<SparseMatrix<double>> {};

namespace pmle {

class ImplicitMatrix : public Eigen::EigenBase<ImplicitMatrix> {
 public:
  using Scalar = double;
  using RealScalar = double;
  using StorageIndex = int;
  static constexpr int ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic;
  static constexpr bool IsRowMajor = false;

  ImplicitMatrix(const Product& times, Index n) : times_(&times), n_(n) {}
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the base forwards to these.
  [[nodiscard]] Index rows() const { return n_; }
  [[nodiscard]] Index cols() const { return n_; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  Eigen::VectorXd operator*(const Eigen::Ref<const Eigen::VectorXd>& x) const {
    return Eigen::VectorXd::Map((*times_)({x.data(), x.data() + n_}).data(), n_);
  }

 private:
  const Product* times_;
  Index n_;
};

std::vector<double> solve_definite(const Product& times, const std::vector<double>& right,
                                   double tolerance) {
  const ImplicitMatrix matrix(times, std::ssize(right));
  Eigen::ConjugateGradient<ImplicitMatrix, Eigen::Lower | Eigen::Upper,
                           Eigen::IdentityPreconditioner>
      solver(matrix);
  solver.setTolerance(tolerance);
  std::vector<double> x(right.size());
  Eigen::VectorXd::Map(x.data(), matrix.rows()) =
      solver.solve(Eigen::VectorXd::Map(right.data(), matrix.rows()));
  return x;
}

}  // namespace pmle
