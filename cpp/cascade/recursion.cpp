#include "cascade/recursion.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cascade/table.hpp"

namespace pmle::cascade {
namespace {

constexpr double kTail = 8.5;        // standard deviations; the mass beyond is 2e-17
constexpr double kPanelWidth = 3.5;  // standard deviations
constexpr double kRelativeTolerance = 4e-15;

struct Range {
  double low;
  double high;
};

/// The z that matter: the slope of X lies between the ends of the space, and the tilt shifts z
/// by m sigma times that slope.
Range window(const Level& level, const Terminal& terminal) {
  const double tilt = level.height * std::sqrt(level.variance);
  return {std::min(tilt * terminal.values.front(), 0.0) - kTail,
          std::max(tilt * terminal.values.back(), 0.0) + kTail};
}

/// A few roundings of the largest term of the terminal function over `range`.
double tolerance(const Terminal& terminal, const Range& range) {
  const double middle = (range.low + range.high) / 2;
  const double at_middle = terminal(middle);
  double size = std::abs(at_middle) + 1 / terminal.inverse_temperature;
  for (const double end : {range.low, range.high}) {
    const double rise = std::abs(terminal(end) - at_middle);
    if (rise > 0) size += rise * std::max(1.0, std::abs(end / (end - middle)));
  }
  return kRelativeTolerance * size;
}

/// Integrates one level of the recursion against the table of the next.
class Step {
 public:
  Step(const Level& level, const Table& next, const Terminal& terminal)
      : next_(next),
        height_(level.height),
        sigma_(std::sqrt(level.variance)),
        window_(window(level, terminal)),
        gentle_(std::max(-window_.low, window_.high) < kTail + 0.1) {}

  /// The rounding error of log(.) / m, which stays however small X is.
  [[nodiscard]] double rounding() const { return gentle_ ? 0 : kRelativeTolerance / height_; }

  double operator()(double y) const {
    const double centre = next_(next_.piece_at(y), y);
    double sum = 0;
    if (gentle_) {  // log(E exp(m X)) / m would lose digits as m tends to 0
      double mass = 0;
      for_each_panel(y, [&](const Panel& z, const Panel& weights, const Panel& values) {
        const Panel density = weights * (-z.square() / 2).exp();
        sum += (density * relative_growth(values - centre)).sum();
        mass += density.sum();
      });
      const double mean = sum / mass;
      return centre +
             (height_ * std::abs(mean) > 1e-17 ? std::log1p(height_ * mean) / height_ : mean);
    }
    double peak = -kInfinity;
    for_each_panel(y, [&](const Panel& z, const Panel& weights, const Panel& values) {
      const Panel exponent = height_ * (values - centre) - z.square() / 2;
      if (const double largest = exponent.maxCoeff(); largest > peak) {
        sum *= std::exp(peak - largest);
        peak = largest;
      }
      sum += (weights * (exponent - peak).max(-700.0).exp()).sum();
    });
    return centre + (peak + std::log(sum / std::sqrt(2 * std::numbers::pi))) / height_;
  }

 private:
  /// (exp(m x) - 1) / m by its series; on a gentle level |m x| is below 1.
  [[nodiscard]] Panel relative_growth(const Panel& x) const {
    if (height_ == 0) return x;
    Panel sum = Panel::Ones();
    for (int order = 16; order > 1; --order) sum = 1 + sum * x * (height_ / order);
    return x * sum;
  }

  /// Calls visit(z, weights, X(y + sigma z)) on panels that cross no edge of the table.
  template <class Visit>
  void for_each_panel(double y, const Visit& visit) const {
    const auto& rule = panel_rule();
    const auto& edges = next_.edges();
    double start = window_.low;
    for (auto piece = next_.piece_at(y + sigma_ * start);
         start < window_.high && piece + 1 < edges.size(); ++piece) {
      const double end = std::min(window_.high, (edges[piece + 1] - y) / sigma_);
      const int panels = static_cast<int>(std::ceil((end - start) / kPanelWidth));
      for (int i = 0; i < panels; ++i) {
        const double radius = (end - start) / (2 * panels);
        const Panel z = start + radius * (2 * i + 1 + rule.nodes);
        visit(z, radius * rule.weights, next_(piece, Panel(y + sigma_ * z)));
      }
      start = std::max(start, end);
    }
  }

  const Table& next_;
  double height_;
  double sigma_;
  Range window_;
  bool gentle_;
};

}  // namespace

Integral integrate(const Problem& problem, Monitor& monitor) {
  const auto& [levels, terminal, fields, weights] = problem;
  Integral total{0, 0};
  if (levels.empty()) {
    for (std::size_t i = 0; i < fields.size(); ++i) total.value += weights[i] * terminal(fields[i]);
    return total;
  }
  const auto [least, greatest] = std::ranges::minmax(fields);
  // The margin keeps a window inside its table when sigma is lost in the rounding of y.
  const double margin = 1e-9 * std::max(-least, greatest);
  std::vector<Range> ranges{{least - margin, greatest + margin}};
  for (const Level& level : levels) {
    const auto [low, high] = window(level, terminal);
    const double sigma = std::sqrt(level.variance);
    ranges.push_back({ranges.back().low + sigma * low, ranges.back().high + sigma * high});
  }
  const Range widest = ranges.back();
  double allowed = tolerance(terminal, widest);

  std::vector<double> edges{widest.low};
  for (const double kink : terminal.kinks()) edges.push_back(std::min(kink, widest.high));
  edges.push_back(widest.high);
  Table table([&](double y) { return problem.terminal(y); }, edges, allowed, monitor);
  total.error = table.error() + allowed;
  for (std::size_t p = levels.size() - 1; p > 0; --p) {
    const Step step(levels[p], table, terminal);
    allowed += step.rounding();
    table = Table(step, {ranges[p].low, ranges[p].high}, allowed, monitor);
    total.error += table.error() + allowed;
    monitor.set_progress(1 - static_cast<double>(p) / static_cast<double>(levels.size()));
  }
  const Step root(levels.front(), table, terminal);
  total.error += root.rounding();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    monitor.poll();
    total.value += weights[i] * root(fields[i]);
  }
  return total;
}

}  // namespace pmle::cascade
