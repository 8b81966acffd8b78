#pragma once
#include <functional>
#include <vector>

#include "cascade/panel.hpp"
#include "common/monitor.hpp"

namespace pmle::cascade {

/// A convex function as Chebyshev series on pieces, halved until each meets a tolerance.
/// The nodes include each piece's ends, so convexity leaves a bend nowhere to hide.
class Table {
 public:
  /// `edges` run from one end of the domain to the other through every kink of the function.
  /// Those that do not advance are skipped.
  Table(const std::function<double(double)>& function, const std::vector<double>& edges,
        double tolerance, Monitor& monitor);

  [[nodiscard]] const std::vector<double>& edges() const { return edges_; }
  /// The piece that holds y, or the nearest one.
  [[nodiscard]] std::size_t piece_at(double y) const;
  /// The largest estimated error of a piece.
  [[nodiscard]] double error() const { return error_; }

  /// The function at one point, or a Panel of them, inside the given piece.
  template <class Points>
  [[nodiscard]] Points operator()(std::size_t piece, const Points& y) const {
    const double low = edges_[piece];
    const double high = edges_[piece + 1];
    const Panel& series = series_[piece];
    const Points twice = (y - (low + high) / 2) * (4 / (high - low));
    Points odd = 0 * twice + series[kNodes - 1];
    Points even = twice * odd + series[kNodes - 2];
    for (int degree = kNodes - 3; degree > 1; degree -= 2) {  // Clenshaw's recurrence
      odd = twice * even + (series[degree] - odd);
      even = twice * odd + (series[degree - 1] - even);
    }
    odd = twice * even + (series[1] - odd);
    return twice * odd / 2 + (series[0] - even);
  }

 private:
  void extend_to(double high, const std::function<double(double)>& function, double tolerance,
                 Monitor& monitor);

  std::vector<double> edges_;
  std::vector<Panel> series_;
  double error_ = 0;
};

}  // namespace pmle::cascade
