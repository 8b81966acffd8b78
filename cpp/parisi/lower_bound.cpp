#include "parisi/lower_bound.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/legendre.hpp"

namespace pmle::parisi {
namespace {

constexpr double kLeastWidth = 1e-150;
constexpr int kMostCloser = 60;
constexpr int kNodesInside = 10;

/// Adds values of u that close in on one end of a stretch, until they are well inside the part
/// where xi'(Gamma) outruns the clock. With a negative replicon at that end, there is such a part.
void close_in(const Interpolant& curve, double rate, double end, double spacing, bool kinked,
              std::vector<double>& positions) {
  const auto ahead = [&](double distance) {
    const double from = end == 0 ? 0 : 1 - distance;
    return rate * curve.rise(from, from + distance) > curve.variance(from, from + distance);
  };
  double distance = 4 * spacing;
  if (ahead(distance) && !kinked) return;
  for (int count = 0, inside = 0; count < kMostCloser && inside < kNodesInside; ++count) {
    distance *= 0.73;
    inside += ahead(distance) ? 1 : 0;
    positions.push_back(end == 0 ? distance : 1 - distance);
  }
}

}  // namespace

LowerBound::LowerBound(const Witness& witness, const Covariance& xi, double inverse_temperature,
                       int nodes) {
  const std::vector<Stretch>& stretches = witness.stretches;
  double overlap = witness.first_overlap;
  double height = 0;
  std::vector<double> heights{0}, left_in_cell(stretches.size()), positions;
  for (std::size_t index = stretches.size() - 1; index > 0; --index) {
    if (stretches[index].parent == stretches[index - 1].parent)
      left_in_cell[index - 1] = left_in_cell[index] + stretches[index].cell.variance;
  }
  std::vector<std::size_t> firsts;
  nodes_.push_back({.target = xi.at(1, overlap)});
  for (std::size_t index = 0; index < stretches.size(); ++index) {
    const Stretch& stretch = stretches[index];
    const Interpolant curve(witness, index);
    const bool last = index + 1 == stretches.size();
    nodes_.back().rise = stretch.cell.height - std::exchange(height, stretch.cell.height);
    firsts.push_back(nodes_.size() - 1);

    positions.clear();
    for (int i = 1; i <= nodes; ++i) positions.push_back(static_cast<double>(i) / nodes);
    if (const double rate = xi.at(2, overlap); nodes_.back().rise > 0 && rate * stretch.slope > 1)
      close_in(curve, rate, 0, 1.0 / nodes, false, positions);
    const double end_slope = last ? witness.last_slope : stretches[index + 1].slope;
    if (const double rate = xi.at(2, overlap + stretch.rise);
        (last && witness.kink_slope > 0) ||
        (rate * end_slope > 1 && (last || stretches[index + 1].cell.height > height)))
      close_in(curve, rate, 1, 1.0 / nodes, last && witness.kink_slope > 0, positions);
    std::ranges::sort(positions);

    double from = 0;
    double unspent = stretch.rise;
    for (const double to : positions) {
      // An interpolant of rounding may fall, which Gamma cannot.
      const double rise = to == 1 ? unspent : std::clamp(curve.rise(from, to), 0.0, unspent);
      const double width = std::max(rise, kLeastWidth);
      const double variance = curve.variance(from, to);
      const double later = variance * std::clamp(curve.mean_rise(from, to) / width, 0.0, 1.0);
      const double growth = xi.increment(1, overlap, rise);
      const double earlier = (4 * xi.increment(1, overlap, rise / 2) + growth) / 6;
      nodes_.back().clock += variance - later;
      nodes_.back().target += earlier;
      nodes_.push_back({.width = width,
                        .clock = later,
                        .target = growth - earlier,
                        .instant = {stretch.parent, left_in_cell[index] + curve.variance(to, 1)}});
      heights.push_back(height);
      overlap += rise;
      unspent -= rise;
      from = to;
    }
  }
  // A high m can repel the field from every kink, and leave a chi whose inverse would overflow.
  nodes_.back().chi = std::max(witness.susceptibility, kLeastWidth);
  nodes_.back().rise = inverse_temperature - height;
  for (std::size_t i = nodes_.size() - 1; i > 0; --i)
    nodes_[i - 1].chi = nodes_[i].chi + heights[i] * nodes_[i].width;
  firsts.push_back(nodes_.size());
  for (std::size_t index = 0; index < stretches.size(); ++index) {
    const Stretch& stretch = stretches[index];
    const double slack = stretch.skew / stretch.slope * nodes_[firsts[index]].chi / stretch.slope;
    for (std::size_t i = firsts[index]; i < firsts[index + 1]; ++i)
      nodes_[i].slack = slack > 1 ? slack : 1;
  }
  if (inverse_temperature < kInfinity) {
    // Heat leaves Gamma short of S by chi / L, where the worst m is L.
    const double width = witness.susceptibility / inverse_temperature;
    const double growth = xi.increment(1, overlap, width);
    nodes_.back().target += growth;
    const GaussRule& rule = gauss_legendre(24);
    double mean = 0;
    for (std::size_t i = 0; i < rule.nodes.size(); ++i)
      mean += rule.weights[i] / 2 * xi.increment(1, overlap, width * (1 + rule.nodes[i]) / 2);
    start_ = witness.entropy - witness.susceptibility * (growth - mean) / 2;
  }
  for (const Node& node : nodes_) start_ += (node.clock + node.target) * node.chi / 2;
}

/// Support reduction: Newton's method on f's values at its knots, whose Hessian is tridiagonal.
/// Knots go when their rise of m reaches 0, and come where the first-order condition fails.
/// Before the first knot f is level, and after the last its slope is -L.
class LowerBound::ConcaveFit {
 public:
  explicit ConcaveFit(const std::vector<Node>& nodes)
      : nodes_(nodes), changes_(nodes.size()), step_(nodes.size()) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].rise > 0) knots_.push_back({i, nodes[i].rise});
    }
  }

  [[nodiscard]] double gap() const {
    double sum = 0;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Node& node = nodes_[i];
      sum += changes_[i] * (node.clock - node.target - node.clock * changes_[i] / f(i));
    }
    return sum / 2;
  }

  /// Shares out the gap among the cells of m where it arises, each part divided by its slack.
  [[nodiscard]] std::vector<double> expected_gains(double gap) const {
    std::vector<double> gains(nodes_.back().instant.cell + 1);
    double all = 0;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const double density = nodes_[i].clock * changes_[i] * changes_[i] / f(i);
      gains[nodes_[i].instant.cell] += density / nodes_[i].slack;
      all += density;
    }
    for (double& gain : gains) gain = gain > 0 ? gain / all * gap : 0;
    return gains;
  }

  /// Minimises over the present knots, until a step gains less than `precision` times the gap.
  void settle(double precision) {
    for (std::size_t steps = 0, most = 60 + knots_.size(); steps < most; ++steps) {
      const double gain = newton_step();
      double length = 1;
      double largest = 0;
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        if (2 * length * step_[i] < -f(i)) length = -f(i) / (2 * step_[i]);
        largest = std::max(largest, std::abs(step_[i]) / f(i));
      }
      for (const Knot& knot : knots_) {
        if (knot.rise + length * knot.change < 0) length = -knot.rise / knot.change;
      }
      for (std::size_t i = 0; i < nodes_.size(); ++i) changes_[i] += length * step_[i];
      const auto spent = [&](const Knot& knot) {
        return knot.change < 0 && knot.rise * (1 - 1e-12) + length * knot.change <= 0;
      };
      std::erase_if(knots_, spent);
      for (Knot& knot : knots_) knot.rise += length * knot.change;
      // What a whole step leaves is of the next order in its size.
      if (length == 1 && !(gain * largest * largest > precision * gap() / 10)) return;
    }
  }

  /// A node at which m might rise, the slope of D in that rise, and about what it would gain.
  struct Candidate {
    std::size_t node = 0;
    double slope = 0;
    double gain = 0;
  };

  /// Adds the steepest new knot between each two, and gives the best of them.
  Candidate add_knots() {
    std::vector<Knot> knots;
    Candidate best;
    for (std::size_t k = 0; k <= knots_.size(); ++k) {
      const Candidate found = steepest(k);
      if (found.gain > 0) knots.push_back({found.node, 0});
      if (found.gain > best.gain) best = found;
      if (k < knots_.size()) knots.push_back(knots_[k]);
    }
    knots_ = std::move(knots);
    return best;
  }

 private:
  struct Knot {
    std::size_t node;
    double rise;
    double change = 0;  // of the rise, under the Newton step
  };

  [[nodiscard]] double f(std::size_t i) const { return nodes_[i].chi + changes_[i]; }
  /// The first and second derivatives of D in f at a node.
  [[nodiscard]] std::pair<double, double> derivatives(std::size_t i) const {
    const double inverse = 1 / f(i);
    const double pull = nodes_[i].clock * std::pow(nodes_[i].chi * inverse, 2);
    return {(nodes_[i].target - pull) / 2, pull * inverse};
  }
  [[nodiscard]] double width(std::size_t from, std::size_t to) const {
    double sum = 0;
    for (std::size_t i = from + 1; i <= to; ++i) sum += nodes_[i].width;
    return sum;
  }

  /// Calls visit(node, k, share), where f's step at the node is that at knot k, and `share` of the
  /// way to that at the next.
  template <class Visit>
  void for_each_node(const std::vector<double>& widths, const Visit& visit) const {
    for (std::size_t i = 0; i < knots_.front().node; ++i) visit(i, 0, 0.0);
    for (std::size_t k = 0; k + 1 < knots_.size(); ++k) {
      double position = 0;
      for (std::size_t i = knots_[k].node; i < knots_[k + 1].node; position += nodes_[++i].width)
        visit(i, k, position / widths[k]);
    }
    for (std::size_t i = knots_.back().node; i < nodes_.size(); ++i)
      visit(i, knots_.size() - 1, 0.0);
  }

  /// Sets the step and the changes of the rises, and gives the gain that it promises.
  double newton_step() {
    const std::size_t count = knots_.size();
    std::vector<double> widths(count), diagonal(count + 1), beside(count), right(count + 1);
    for (std::size_t k = 0; k + 1 < count; ++k)
      widths[k] = width(knots_[k].node, knots_[k + 1].node);
    for_each_node(widths, [&](std::size_t i, std::size_t k, double share) {
      const auto [slope, curvature] = derivatives(i);
      right[k] -= (1 - share) * slope;
      right[k + 1] -= share * slope;
      diagonal[k] += (1 - share) * (1 - share) * curvature;
      diagonal[k + 1] += share * share * curvature;
      beside[k] += share * (1 - share) * curvature;
    });
    double gain = 0;
    for (std::size_t k = 0; k < count; ++k) {  // Eigen has no tridiagonal solver
      if (!(diagonal[k] > 0)) diagonal[k] = kInfinity;
      gain += right[k] * right[k] / diagonal[k] / 2;
      diagonal[k + 1] -= beside[k] * beside[k] / diagonal[k];
      right[k + 1] -= beside[k] * right[k] / diagonal[k];
    }
    double later_slope = 0;
    for (std::size_t k = count; k-- > 0;) {
      right[k] = (right[k] - beside[k] * right[k + 1]) / diagonal[k];
      if (k + 1 == count) continue;
      const double slope = (right[k] - right[k + 1]) / widths[k];
      knots_[k + 1].change = std::exchange(later_slope, slope) - slope;
    }
    knots_[0].change = later_slope;
    for_each_node(widths, [&](std::size_t i, std::size_t k, double share) {
      step_[i] = (1 - share) * right[k] + share * right[k + 1];
    });
    return gain;
  }

  /// The node before knot k, and after the one before, at which a rise of m lowers D fastest. The
  /// slope is the integral of xi''(Gamma - t) from there to a knot.
  [[nodiscard]] Candidate steepest(std::size_t k) const {
    const bool head = k == 0;
    const bool tail = k == knots_.size();
    const std::size_t from = head ? 0 : knots_[k - 1].node;
    const std::size_t to = tail ? nodes_.size() - 1 : knots_[k].node;
    const double span = width(from, to);
    double position = 0;
    double pending = 0;  // the slope of that integral in Gamma
    double stiffness = 0;
    double integral = 0;
    for (std::size_t i = from; i <= to; ++i) {
      const auto [slope, curvature] = derivatives(i);
      position += i > from ? nodes_[i].width : 0;
      stiffness += curvature;
      if (head) integral += slope * (span - position);
      if (!head && i > from) pending += slope * (tail ? 1 : 1 - position / span);
    }
    Candidate best;
    position = 0;
    for (std::size_t i = from; i <= to; ++i) {
      if (i > from) {
        integral += pending * nodes_[i].width;
        position += nodes_[i].width;
      }
      if (head || i > from) pending -= derivatives(i).first;
      if ((i == from && !head) || (i == to && !tail) || !(integral < best.slope)) continue;
      const double peak =
          head ? span - position : (tail ? position : position * (1 - position / span));
      best = {i, integral, std::pow(integral / std::max(peak, kLeastWidth), 2) / stiffness};
    }
    return best;
  }

  const std::vector<Node>& nodes_;
  std::vector<Knot> knots_;
  std::vector<double> changes_;  // f - chi
  std::vector<double> step_;
};

LowerBound::Fit LowerBound::concave(double precision) const {
  if (!(nodes_.front().chi > std::sqrt(kLeastWidth))) return {};  // frozen throughout
  ConcaveFit fit(nodes_);
  fit.settle(precision);
  Fit result{.gap = fit.gap()};
  double last_gain = 0;
  for (int round = 0; round < 60; ++round) {
    const ConcaveFit::Candidate best = fit.add_knots();
    last_gain = 0;
    if (!(best.gain > 0)) break;
    if (round == 0) {
      result.worst = nodes_[best.node].instant;
      result.violation = -best.slope;
    }
    fit.settle(precision);
    last_gain = std::abs(fit.gap() - result.gap);
    result.gap = fit.gap();
    if (!(last_gain > precision * result.gap)) break;
  }
  result.gap = std::isfinite(result.gap) ? std::max(result.gap, 0.0) : kInfinity;
  result.by_cell = fit.expected_gains(result.gap);
  result.expected = std::reduce(result.by_cell.begin(), result.by_cell.end());
  result.gap += last_gain;
  return result;
}

double LowerBound::monotone_gap() const {
  struct Pool {
    double weight, target;  // f is the root of their ratio
  };
  std::vector<Pool> pools;
  double start = 0;
  for (const Node& node : nodes_) {
    start += (node.clock + node.target) * node.chi / 2;
    Pool pool{node.clock * node.chi * node.chi, node.target};
    for (; !pools.empty() && pools.back().weight * pool.target <= pool.weight * pools.back().target;
         pools.pop_back()) {
      pool = {pool.weight + pools.back().weight, pool.target + pools.back().target};
    }
    pools.push_back(pool);
  }
  for (const Pool& pool : pools) start -= std::sqrt(pool.weight * pool.target);
  return std::max(start, 0.0);
}

}  // namespace pmle::parisi
