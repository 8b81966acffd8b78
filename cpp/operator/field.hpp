#pragma once
#include <span>
#include <vector>

#include "operator/numeric.hpp"
#include "operator/operator.hpp"

namespace pmle {

/// R x in float64, kept up to date as single sites move.
class Field {
 public:
  explicit Field(const Operator& matrix) : matrix_(&matrix) {}

  void reset(std::span<const double> x, Monitor& monitor) {
    stored_ = matrix_->stored_times(x, 1, monitor);
    totals_ = matrix_->low_rank().totals(x);
  }
  void move(int i, double amount) {
    matrix_->add_row(i, amount, stored_.data());
    matrix_->low_rank().move(i, amount, totals_);
  }
  /// x becomes -x.
  void negate() {
    for (double& entry : stored_) entry = -entry;
    for (double& total : totals_) total = -total;
  }
  double operator[](int i) const { return stored_[i] - matrix_->low_rank().field(i, totals_); }

 private:
  const Operator* matrix_;
  std::vector<double> stored_, totals_;
};

/// A constant field plus R x, in the operator's fast, rounded form, from x = 0.
class FastField {
 public:
  /// read() takes at most this many sites.
  static constexpr int kBlock = 2048;

  /// `constant` has padded(n) entries. With no matrix the field stays constant.
  FastField(const Operator* matrix, Aligned<float> constant)
      : matrix_(matrix),
        low_rank_(matrix != nullptr && !matrix->low_rank().empty() ? &matrix->low_rank() : nullptr),
        stored_(std::move(constant)) {
    if (low_rank_ == nullptr) return;
    totals_.resize(low_rank_->rank() + 1);
    block_.resize(kBlock);
  }

  /// `quantum` is as for Operator::add_rows.
  void move(std::span<const Change> changes, float quantum = 0) {
    matrix_->add_rows(changes, quantum, stored_.data());
    if (low_rank_ == nullptr) return;
    double sum = 0;
    for (const Change& change : changes) sum += change.amount;
    totals_[0] += sum;
    for (int k = 0; k < low_rank_->rank(); ++k) {
      const double* u = low_rank_->vector(k);
      sum = 0;
      for (const auto [i, amount] : changes) sum += amount * u[i];
      totals_[k + 1] += sum;
    }
  }

  float operator[](int i) const {
    return stored_[i] - (low_rank_ != nullptr ? to_float(low_rank_->field(i, totals_)) : 0);
  }

  /// The sites [first, first + count), which may reach into the padding. Valid until the next call.
  const float* read(int first, int count) {
    if (low_rank_ == nullptr) return &stored_[first];
    float* __restrict out = block_.data();
    const float* stored = &stored_[first];
    const float shift = to_float(low_rank_->offset * totals_[0]);
#pragma omp simd
    for (int j = 0; j < count; ++j) out[j] = stored[j] - shift;
    const int sites = std::min(count, matrix_->size() - first);
    for (int k = 0; k < low_rank_->rank(); ++k) {
      const double* u = low_rank_->vector(k) + first;
      const double weight = low_rank_->weights[k] * totals_[k + 1];
#pragma omp simd
      for (int j = 0; j < sites; ++j) out[j] -= static_cast<float>(weight * u[j]);
    }
    return out;
  }

 private:
  const Operator* matrix_;
  const LowRank* low_rank_;  // null if it is empty
  Aligned<float> stored_, block_;
  std::vector<double> totals_;
};

}  // namespace pmle
