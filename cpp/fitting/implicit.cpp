// The sum of h(u_i x_j) over all j, where h is the term of an entry that is not stored.
// Interpolating h(u x) in each of its factors makes it a low-rank term: with Lagrange polynomials
// l_a on nodes t_a, it is sum_ab l_a(u_i) h(t_a t_b) sum_j l_b(x_j).
#include <array>
#include <cmath>
#include <numbers>

#include "fitting/likelihood.hpp"
#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

/// Chebyshev polynomials on the range of some numbers. Each side of 0 has its own, since a loss
/// may have a kink there.
class ChebyshevBasis {
 public:
  ChebyshevBasis(std::span<const double> numbers, int degrees) : degrees_(degrees) {
    for (const double number : numbers) {
      sides_[side(number)].low = std::min(sides_[side(number)].low, number);
      sides_[side(number)].high = std::max(sides_[side(number)].high, number);
    }
    for (int k = 0; k < 2; ++k) {
      if (sides_[k].low > sides_[k].high) sides_[k] = sides_[1 - k];
      // A derivative needs some width, even where all the numbers are equal.
      const double least =
          1e-3 * std::max(std::abs(sides_[k].low), std::abs(sides_[k].high)) + 1e-30;
      if (sides_[k].high - sides_[k].low >= least) continue;
      // It grows towards 0, since the loss may be undefined beyond the space.
      (sides_[k].high > 0 ? sides_[k].low : sides_[k].high) -=
          std::copysign(least, sides_[k].high > 0 ? 1 : -1);
    }
  }

  [[nodiscard]] int size() const { return 2 * degrees_; }

  /// A `shift` of 1/2 gives the points between the nodes.
  [[nodiscard]] double node(int a, double shift = 0) const {
    const search::Range& range = sides_[a / degrees_];
    return range.low + (range.high - range.low) * (1 + std::cos(angle(a % degrees_ + shift))) / 2;
  }

  /// The discrete cosine transform. It takes values at the nodes to coefficients; and, transposed,
  /// sums of the polynomials to weights of the nodes.
  [[nodiscard]] Vector transform(const Vector& from, bool transposed) const {
    Vector to(size());
    for (int a = 0; a < size(); ++a) {
      for (int degree = 0; degree < degrees_; ++degree) {
        const double weight =
            std::cos(degree * angle(a % degrees_)) * (degree == 0 ? 1 : 2) / degrees_;
        const int term = a / degrees_ * degrees_ + degree;
        transposed ? to[a] += weight * from[term] : to[term] += weight * from[a];
      }
    }
    return to;
  }

  /// Calls use(term, polynomial, its derivative) for the polynomials of this number's side.
  template <class Use>
  void at(double number, const Use& use) const {
    const search::Range& range = sides_[side(number)];
    const double rate = 2 / (range.high - range.low), t = (number - range.low) * rate - 1;
    double value = 1, last = t, slope = 0, last_slope = 1;
    for (int degree = 0; degree < degrees_; ++degree) {
      use(side(number) * degrees_ + degree, value, slope * rate);
      last_slope = std::exchange(slope, 2 * value + 2 * t * slope - last_slope);
      last = std::exchange(value, 2 * t * value - last);
    }
  }

 private:
  static int side(double number) { return number < 0 ? 0 : 1; }
  [[nodiscard]] double angle(double place) const {
    return std::numbers::pi * (place + 0.5) / degrees_;
  }

  static constexpr search::Range kEmpty = {search::Range().high, search::Range().low};
  int degrees_;
  std::array<search::Range, 2> sides_ = {kEmpty, kEmpty};
};

/// H(u) = sum_j h(u x_j), for u in the range of some numbers.
class ImplicitSum {
 public:
  ImplicitSum(const PseudoLikelihood& target, std::span<const double> x, std::span<const double> u)
      : target_(target), partners_(x, target.degrees), own_(u, target.degrees) {
    Vector sums(partners_.size());
    for (const double entry : x)
      partners_.at(entry, [&](int term, double value, double) { sums[term] += value; });
    weights_ = partners_.transform(sums, true);
    coefficients_ = own_.transform(at_nodes(0), false);
  }

  /// H and its derivative.
  std::pair<double, double> operator()(double u) const {
    std::pair<double, double> sum;
    own_.at(u, [&](int term, double value, double slope) {
      sum.first += coefficients_[term] * value;
      sum.second += coefficients_[term] * slope;
    });
    return sum;
  }

  /// Whether the interpolation is right, to within `slack` and round-off, between its nodes.
  [[nodiscard]] bool accurate(double slack) const {
    const Vector between = at_nodes(0.5);
    const auto [least, most] = std::ranges::minmax(between);
    for (int a = 0; a < own_.size(); ++a) {
      if (std::abs((*this)(own_.node(a, 0.5)).first - between[a]) >
          slack + 1e-10 * std::max(most, -least))
        return false;
    }
    return true;
  }

 private:
  [[nodiscard]] Vector at_nodes(double shift) const {
    const int size = own_.size();
    Vector products, values(size);
    for (int a = 0; a < size; ++a) {
      for (int b = 0; b < size; ++b) products.push_back(own_.node(a, shift) * partners_.node(b));
    }
    const Vector terms = target_.implicit_terms(products);
    for (int a = 0; a < size; ++a)
      values[a] = dot(std::span(terms).subspan(a * size, size), weights_);
    return values;
  }

  const PseudoLikelihood& target_;
  ChebyshevBasis partners_, own_;
  Vector weights_, coefficients_;
};

}  // namespace

void PseudoLikelihood::choose_degrees(const search::Space& space) {
  if (!data.implicit() || loss->squares) return;
  // With all of x at the far end, the sum is a single term at every product that can occur.
  const Vector far_end = {space.radius() == space.high() ? space.high() : space.low()};
  const double tiny = 1e-12 * space.radius();
  const Vector ends = {space.low(), clip(-tiny, space.low(), space.high()),
                       clip(tiny, space.low(), space.high()), space.high()};
  // A user's function gives a difference of two values, which keeps their round-off.
  double at_zero = 0;
  const double y = 0 - data.centre(), w = 0;
  loss->evaluate(Loss::Order::value, {&y, 1}, {&w, 1}, &at_zero);
  for (degrees = 4; degrees <= 64; degrees *= 2) {
    if (ImplicitSum(*this, far_end, ends)
            .accurate(loss->compiled ? 0 : 1e-14 * (1 + std::abs(at_zero))))
      return;
  }
  throw NeedsAllPairs("at an absent pair, the loss " + loss->name +
                      " is not smooth over this interval");
}

std::pair<Vector, Vector> PseudoLikelihood::implicit_rows(std::span<const double> x,
                                                          std::span<const double> u) const {
  const int n = data.n();
  Vector rows(n), slopes(n);
  if (!data.implicit()) return {rows, slopes};
  const ImplicitSum interpolate(*this, x, u);
  // Row i has no pair with itself.
  Vector diagonal(n);
  for (int i = 0; i < n; ++i) diagonal[i] = u[i] * x[i] / root_n();
  const Vector self = implicit_values(diagonal, Loss::Order::value);
  const Vector self_slopes = implicit_values(diagonal, Loss::Order::slope);
  const Vector totals = null.totals(x);
  for (int i = 0; i < n; ++i) {
    const auto [value, slope] = interpolate(u[i]);
    const double pull = (null.field(i, totals) - null.at(i, i) * x[i]) / root_n();
    rows[i] = value - self[i] - u[i] * pull;
    slopes[i] = slope - self_slopes[i] * x[i] / root_n() - pull;
  }
  return {std::move(rows), std::move(slopes)};
}

}  // namespace pmle::fitting
