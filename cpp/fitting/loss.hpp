#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace pmle::fitting {

/// g(y, w) = gain y w - curvature w^2 / 2.
struct LeastSquares {
  double gain, curvature;
};

/// A log-likelihood g(y, w), evaluated on many pairs at a time.
class Loss {
 public:
  enum class Order { value, slope, curvature };

  Loss() = default;
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;
  virtual ~Loss() = default;

  /// g, its derivative in w, or -g'' at w = 0. `w` holds one number for each y, or one for all.
  virtual void evaluate(Order order, std::span<const double> y, std::span<const double> w,
                        double* out) const = 0;

  std::string name;
  double snr = 0, width = 0;            // if it is compiled: g depends on (y - snr w) / width
  std::optional<LeastSquares> squares;  // if that is what g is
  bool compiled = true;    // if so, a call is cheap, and the value is g(y, w) - g(y, 0)
  bool concurrent = true;  // whether several threads may call it at once
};

std::shared_ptr<Loss> least_squares(LeastSquares weights);
/// -r^2 / 2 up to |r| = width, and linear beyond, with r = y - snr w.
std::shared_ptr<Loss> huber(double snr, double width);
/// -log(1 + (r / width)^2) / 2.
std::shared_ptr<Loss> cauchy(double snr, double width);

}  // namespace pmle::fitting
