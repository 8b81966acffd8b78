#include "operator/operator.hpp"

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "operator/dense.hpp"
#include "operator/sparse.hpp"
#include "operator/symmetry.hpp"

namespace pmle {
namespace {

std::string describe_entry(const MatrixView& matrix, int i, int j) {
  std::ostringstream text;
  text.precision(12);
  text << "entry [" << (matrix.transposed ? j : i) << ", " << (matrix.transposed ? i : j) << "] is "
       << matrix.at(i, j);
  return text.str();
}

}  // namespace

Operator::Operator(const Couplings& couplings, std::string name)
    : couplings_(couplings), name_(std::move(name)), n_(couplings.matrix.n) {}

std::vector<double> Operator::times(std::span<const double> x, int threads,
                                    Monitor& monitor) const {
  std::vector<double> product = stored_times(x, threads, monitor);
  const std::vector<double> totals = low_rank_.totals(x);
  const double unit = std::ldexp(1.0, exponent_);
  for (int i = 0; i < n_; ++i) {
    product[i] = unit * (product[i] - low_rank_.field(i, totals)) + centre_ * (totals[0] - x[i]);
  }
  return product;
}

void Operator::write_row(int i, double* row) const {
  const double unit = std::ldexp(1.0, exponent_);
  std::fill_n(row, n_, 0.0);
  add_row(i, 1, row);
  for (int j = 0; j < n_; ++j) row[j] = unit * (row[j] - low_rank_.at(i, j)) + centre_;
  row[i] = 0;
}

void Operator::write_dense(double* out, std::ptrdiff_t stride, Monitor& monitor) const {
  for (int i = 0; i < n_; ++i) {
    monitor.poll();
    write_row(i, out + i * stride);
    for (int j = 0; j < i; ++j) out[i * stride + j] = out[j * stride + i];
  }
}

void Operator::set_exponent(const std::vector<double>& row_peaks) {
  constexpr int kLeastExponent = -1000;  // keeps the scale finite when the entries are subnormal
  zero_ = row_peaks.empty();
  if (zero_) return;
  exponent_ = std::clamp(std::ilogb(quantile(row_peaks, 0.5)), kLeastExponent, -kLeastExponent);
}

void Operator::refuse_entry(int i, int j) const {
  const char* fault = std::isfinite(couplings_.matrix.at(i, j))
                          ? " spans more than float64 can hold once scaled: "
                          : " must be finite off the diagonal, but ";
  throw std::invalid_argument(name_ + fault + describe_entry(couplings_.matrix, i, j));
}

void Operator::require_symmetric(int threads, Monitor& monitor) const {
  if (couplings_.checked) return;
  const MatrixView& matrix = couplings_.matrix;
  const Inspection found = inspect(matrix, threads, monitor);
  if (found.infinite) refuse_entry(found.infinite->first, found.infinite->second);
  if (!found.asymmetric) return;
  const auto [i, j] = *found.asymmetric;
  throw std::invalid_argument(name_ + " must be symmetric, but " + describe_entry(matrix, i, j) +
                              " and " + describe_entry(matrix, j, i) +
                              "; average it with its transpose, or mirror a single triangle");
}

std::unique_ptr<Operator> make_operator(const Couplings& couplings, const std::string& name) {
  if (couplings.matrix.sparse()) return std::make_unique<SparseOperator>(couplings, name);
  return std::make_unique<DenseOperator>(couplings, name);
}

}  // namespace pmle
