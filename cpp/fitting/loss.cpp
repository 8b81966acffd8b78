#include "fitting/loss.hpp"

#include <Eigen/Core>
#include <cmath>

#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

template <class Formula>
void apply(std::span<const double> y, std::span<const double> w, double* __restrict out,
           const Formula formula) {
  const std::size_t count = y.size();
  if (w.size() == 1) {
    const double common = w[0];
#pragma omp simd
    for (std::size_t k = 0; k < count; ++k) out[k] = formula(y[k], common);
  } else {
#pragma omp simd
    for (std::size_t k = 0; k < count; ++k) out[k] = formula(y[k], w[k]);
  }
}

struct SquaresFormulas : LeastSquares {
  [[nodiscard]] double value(double y, double w) const {
    return w * (gain * y - curvature / 2 * w);
  }
  [[nodiscard]] double slope(double y, double w) const { return gain * y - curvature * w; }
  [[nodiscard]] double bend(double) const { return curvature; }
};

struct HuberFormulas {
  double snr, width;

  [[nodiscard]] double value(double y, double w) const {
    // In this form the two terms do not cancel at an outlier.
    const double shift = snr * w;
    const double before = clip(y, -width, width), after = clip(y - shift, -width, width);
    return after * shift + (before - after) * (y - (before + after) / 2);
  }
  [[nodiscard]] double slope(double y, double w) const {
    return snr * clip(y - snr * w, -width, width);
  }
  /// An outcome right at the corner is pushed inside by half of the pairs.
  [[nodiscard]] double bend(double y) const {
    return snr * snr * (std::abs(y) < width ? 1.0 : std::abs(y) == width ? 0.5 : 0.0);
  }
};

/// Its `value` is the ratio whose logarithm is -2 times the gain.
struct CauchyFormulas {
  double rate, per_width;  // snr / width, and 1 / width

  /// No w could change a residual beyond this limit, and its square would overflow.
  [[nodiscard]] double residual(double y, double w) const {
    return clip(y * per_width, -1e75, 1e75) - rate * w;
  }
  [[nodiscard]] double value(double y, double w) const {
    const double before = residual(y, 0), after = residual(y, w);
    return (1 + after * after) / (1 + before * before);
  }
  [[nodiscard]] double slope(double y, double w) const {
    const double r = residual(y, w);
    return rate * r / (1 + r * r);
  }
  [[nodiscard]] double bend(double y) const {
    const double square = residual(y, 0) * residual(y, 0);
    return rate * rate * (1 - square) / ((1 + square) * (1 + square));
  }
};

template <class Formulas>
class CompiledLoss final : public Loss {
 public:
  explicit CompiledLoss(Formulas formulas) : formulas_(formulas) {}

  void evaluate(Order order, std::span<const double> ys, std::span<const double> ws,
                double* out) const override {
    const Formulas formulas = formulas_;
    if (order == Order::slope) {
      apply(ys, ws, out, [=](double y, double w) { return formulas.slope(y, w); });
    } else if (order == Order::curvature) {
      apply(ys, ws, out, [=](double y, double) { return formulas.bend(y); });
    } else {
      apply(ys, ws, out, [=](double y, double w) { return formulas.value(y, w); });
      if constexpr (std::is_same_v<Formulas, CauchyFormulas>) {
        Eigen::Map<Eigen::ArrayXd> ratios(out, std::ssize(ys));
        ratios = -0.5 * ratios.log();
      }
    }
  }

 private:
  Formulas formulas_;
};

template <class Formulas>
std::shared_ptr<Loss> compiled_loss(Formulas formulas, double snr, double width) {
  auto loss = std::make_shared<CompiledLoss<Formulas>>(formulas);
  loss->snr = snr;
  loss->width = width;
  return loss;
}

}  // namespace

std::shared_ptr<Loss> least_squares(LeastSquares weights) {
  const auto [gain, curvature] = weights;
  auto loss = compiled_loss(SquaresFormulas{weights}, gain != 0 ? curvature / gain : 0,
                            gain != 0 ? std::sqrt(curvature) / std::abs(gain) : 1);
  loss->squares = weights;
  return loss;
}

std::shared_ptr<Loss> huber(double snr, double width) {
  return compiled_loss(HuberFormulas{snr, width}, snr, width);
}

std::shared_ptr<Loss> cauchy(double snr, double width) {
  return compiled_loss(CauchyFormulas{snr / width, 1 / width}, snr, width);
}

}  // namespace pmle::fitting
