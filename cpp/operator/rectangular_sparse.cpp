#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "common/parallel.hpp"
#include "operator/numeric.hpp"
#include "operator/rectangular.hpp"

namespace pmle {
namespace {

/// R = stored entries - P Q', where the low-rank term is empty unless there are implicit zeros.
class SparseRectangular final : public Rectangular {
 public:
  SparseRectangular(const TableView& table, int threads)
      : Rectangular(table, threads),
        runs_(runs(4 * table.matrix.stored(), 1)),
        values_(table.matrix.stored()),
        residuals_(table.matrix.stored()) {}

  void flip_signs(std::uint64_t seed, Monitor& monitor) override {
    const auto keys = sign_keys(seed);
    parallel_for(std::ssize(runs_) - 1, threads_, monitor, [&](std::int64_t run, int) {
      for (int i = runs_[run]; i < runs_[run + 1]; ++i) {
        for (std::int64_t e = table_.matrix.starts[i]; e < table_.matrix.starts[i + 1]; ++e) {
          const bool flipped = sign_bit(keys[0][i], keys[1][table_.matrix.columns[e]]) != 0;
          residuals_[e] = values_[e] = flipped ? -values_[e] : values_[e];
        }
      }
    });
    for (Eigen::MatrixXd& vectors : fit_) vectors.resize(vectors.rows(), 0);
  }

 private:
  void load_lines(const Residuals& residuals, Monitor& monitor) override {
    const Eigen::Index rank = std::ssize(residuals.fit[0]) / table_.count(0);
    for (int axis = 0; axis < 2; ++axis)
      fit_[axis] = Eigen::MatrixXd::Map(residuals.fit[axis].data(), table_.count(axis), rank);
    const Sides<Eigen::MatrixXd> by_site = {fit_[0].transpose(), fit_[1].transpose()};
    const bool implicit = table_.matrix.implicit_zeros();
    parallel_for(std::ssize(runs_) - 1, threads_, monitor, [&](std::int64_t run, int) {
      std::vector<double> buffer(table_.extent[1]);
      for (int i = runs_[run]; i < runs_[run + 1]; ++i) {
        std::int64_t e = table_.matrix.starts[i];
        for (const double entry : table_.read(i, buffer)) {
          const int j = table_.matrix.columns[e];
          const double fitted = by_site[0].col(i).dot(by_site[1].col(j));
          const double gap = residuals.scales[0][i] * residuals.scales[1][j] * entry - fitted;
          const double score = std::isnan(gap) ? 0 : clip(gap, -residuals.clip, residuals.clip);
          residuals_[e] = to_float(score);
          values_[e++] = to_float(implicit ? score + fitted : score);
        }
      }
    });
    if (implicit) return;
    for (Eigen::MatrixXd& vectors : fit_) vectors.resize(vectors.rows(), 0);
  }

  [[nodiscard]] std::vector<double> product(int axis, int power, std::span<const double> block,
                                            Monitor& monitor) const override {
    const Eigen::Index n = table_.count(axis), m = table_.count(1 - axis);
    const auto input = Eigen::MatrixXd::Map(block.data(), m, std::ssize(block) / m);
    std::vector<double> images(n * input.cols());
    auto output = Eigen::MatrixXd::Map(images.data(), n, input.cols());
    const Eigen::MatrixXd &own = fit_[axis], &other = fit_[1 - axis];
    for (Eigen::Index q = 0; q < input.cols(); ++q) {
      const double* x = input.col(q).data();
      if (power == 1) {
        output.col(q) = stored_times(axis, x, monitor, [&](std::int64_t e) { return values_[e]; });
        const Eigen::VectorXd totals = other.transpose() * input.col(q);
        output.col(q).noalias() -= own * totals;
      } else if (power == 2) {
        // The fit's squares everywhere, and at the stored entries the residual's in their place.
        output.col(q) = stored_times(axis, x, monitor, [&](std::int64_t e) {
          return values_[e] * (2.0 * residuals_[e] - values_[e]);
        });
        const Eigen::MatrixXd weighted = input.col(q).asDiagonal() * other;
        const Eigen::MatrixXd gram = other.transpose() * weighted;
        const Eigen::MatrixXd mixed = own * gram;
        output.col(q) += mixed.cwiseProduct(own).rowwise().sum();
      } else {
        output.col(q) = stored_times(axis, x, monitor, [&](std::int64_t e) {
          const double square = 1.0 * residuals_[e] * residuals_[e];
          return square * square;
        });
      }
    }
    return images;
  }

  /// The product with x of the matrix that has entry(e) as its stored entry e.
  template <class Entry>
  Eigen::VectorXd stored_times(int axis, const double* x, Monitor& monitor, Entry entry) const {
    const std::int64_t* starts = table_.matrix.starts;
    const std::int32_t* places = table_.matrix.columns;
    const Eigen::Index count = std::ssize(runs_) - 1;
    Eigen::MatrixXd parts = Eigen::MatrixXd::Zero(table_.count(axis), axis == 0 ? 1 : count);
    parallel_for(count, threads_, monitor, [&](std::int64_t run, int) {
      double* out = parts.col(run % parts.cols()).data();
      for (int i = runs_[run]; i < runs_[run + 1]; ++i) {
        if (axis == 0) {
          double sum = 0;
          for (std::int64_t e = starts[i]; e < starts[i + 1]; ++e) sum += entry(e) * x[places[e]];
          out[i] = sum;
        } else {
          const double amount = x[i];
          for (std::int64_t e = starts[i]; e < starts[i + 1]; ++e)
            out[places[e]] += entry(e) * amount;
        }
      }
    });
    return parts.rowwise().sum();
  }

  std::vector<int> runs_;
  std::vector<float> values_;     // the stored part of R
  std::vector<float> residuals_;  // R itself, at the stored entries
  Sides<Eigen::MatrixXd> fit_;    // P and Q, with a vector in each column
};

}  // namespace

std::unique_ptr<Rectangular> make_sparse_rectangular(const TableView& table, int threads) {
  return std::make_unique<SparseRectangular>(table, threads);
}

}  // namespace pmle
