#pragma once
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "fitting/loss.hpp"
#include "fitting/observations.hpp"
#include "search/search.hpp"

namespace pmle::fitting {

/// The parabola c + a p - b p^2 through a function of p = x_i x_j at two or three nodes.
struct Parabola {
  /// Through every product that the space allows, if there are at most three. Otherwise through
  /// products of about the size `typical`, or for 0 of the size that the space allows.
  explicit Parabola(const search::Space& space, double typical = 0);

  struct Weights {
    double linear = 0, square = 0, constant = 0;

    void add(const Weights& other, double factor) {
      linear += factor * other.linear;
      square += factor * other.square;
      constant += factor * other.constant;
    }
  };
  Vector nodes;
  std::vector<Weights> weights;  // of each node's value in a, b and c
  bool through_all = false;
};

/// The totals of x that the terms on its mean depend on.
struct Sums {
  std::array<double, 4> powers = {};  // of x_i, x_i^2, x_i^3 and x_i^4
  double pairs = 0;                   // of x_i x_j, over the observed pairs

  /// After one entry moves. `partners` is the sum of the entries that are observed with it.
  [[nodiscard]] Sums moved(double from, double to, double partners) const {
    const double before = from * from, after = to * to;
    return {
        {powers[0] + (to - from), powers[1] + (after - before),
         powers[2] + (after * to - before * from), powers[3] + (after * after - before * before)},
        pairs + (to - from) * partners};
  }
};

/// Thrown where a sum over the implicit entries of a sparse matrix has no low-rank form.
struct NeedsAllPairs : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The objective of a fit. With w_ij = x_i x_j / sqrt(N), and sums over the observed pairs i < j:
///
///   sum [g(y_ij, w_ij) - g(y_ij, 0) - P_ij w_ij] + ridge (sum_i x_i)^2 / (2 N)
///     + joint (sum x_i x_j)^2 + centring |Q(x x')|^2.
///
/// P is the null. The last two terms are what it gains by being fitted jointly with x: the first
/// for an offset, and the second for a null that takes up each row's sum. Q projects on the
/// matrices a_i + a_j, so with r_i = sum_{j != i} x_i x_j,
///
///   |Q(x x')|^2 = (sum r_i^2 - (sum r_i)^2 / (2 (N - 1))) / (N - 2).
///
/// The first sum is held in two parts. The *implicit* part treats every pair as an entry of a
/// sparse matrix that is not stored, and depends on x only through a few totals. The *stored* part
/// is the rest, and takes a pass. A dense matrix has no implicit part.
struct PseudoLikelihood {
  Observations data;
  std::shared_ptr<const Loss> loss;
  LowRank null = {};
  std::optional<MatrixView> expected = {};  // if given, P_ij is the score at these values
  double ridge = 0;
  double joint = 0;
  double centring = 0;
  double straight_range = search::Range().high;  // of |w|, over which g is nearly linear
  int degrees = 4;  // of the polynomials that stand for the implicit part on an interval

  [[nodiscard]] double root_n() const { return std::sqrt(data.n()); }
  /// The loss's derivative at an entry of 0, without the null.
  [[nodiscard]] double at_zero(Loss::Order order) const;
  /// For least squares: with its snr multiplied. The terms on the mean of x stay.
  [[nodiscard]] PseudoLikelihood scaled(double strength) const;
  /// For least squares: the scores, times `factor`.
  [[nodiscard]] Couplings couplings(double factor = 1) const;

  /// The last three terms.
  [[nodiscard]] double mean_terms(const Sums& sums) const {
    const auto [first, second, third, fourth] = sums.powers;
    const double n = data.n(), rows = first * first - second;
    const double terms = ridge * first * first / (2 * n) + joint * sums.pairs * sums.pairs;
    if (centring == 0) return terms;
    return terms + centring *
                       (first * (first * second - 2 * third) + fourth - rows * rows / (2 * n - 2)) /
                       (n - 2);
  }
  /// The sums at x, and each row's sum of the x_j that are observed with it, if `joint` needs them.
  [[nodiscard]] std::pair<Sums, Vector> sums_at(std::span<const double> x) const;

  /// The stored part's term at each pair, or its derivative in w. `w` is as for Loss::evaluate.
  void stored_terms(Chunk& chunk, Loss::Order order, std::span<const double> w, double* out) const;
  /// Fills kLinear, kSquare and kConstant with the stored part's parabolas.
  void stored_parabolas(Chunk& chunk, const Parabola& parabola) const;
  /// The stored part of row i's terms if x_i alone became choice(i, c): `count` vectors of n.
  [[nodiscard]] Vector stored_rows(std::span<const double> x, int count,
                                   const std::function<double(int, int)>& choice) const;

  /// The implicit part's term at each product, without the null.
  [[nodiscard]] Vector implicit_terms(Vector products) const;
  [[nodiscard]] Parabola::Weights implicit_parabola(const Parabola& parabola) const;
  /// The implicit part of row i's terms if x_i alone became u_i, and its derivative in u_i.
  [[nodiscard]] std::pair<Vector, Vector> implicit_rows(std::span<const double> x,
                                                        std::span<const double> u) const;
  /// Sets `degrees` so that implicit_rows() is right to round-off, or throws NeedsAllPairs.
  void choose_degrees(const search::Space& space);

  struct Slope {
    double value;
    Vector gradient;
  };
  [[nodiscard]] Slope value_and_gradient(std::span<const double> x) const;

  /// Whether the mean of w is so large that the loss has flattened, as a robust one may. There the
  /// joint term, which rests on the curvature at 0, credits x with more than an offset could gain.
  [[nodiscard]] bool overrates(std::span<const double> x, double value, double radius) const;
  /// With the loss's secant over the whole space, |x_i| <= radius, in place of that curvature.
  [[nodiscard]] PseudoLikelihood with_secant(double radius) const;

 private:
  void prepare(Chunk& chunk) const;
  [[nodiscard]] Vector implicit_values(std::span<const double> w, Loss::Order order) const;
  [[nodiscard]] double secant_joint(double w) const;
  [[nodiscard]] Slope pair_terms(std::span<const double> x) const;
  [[nodiscard]] Slope squares_terms(std::span<const double> x, LeastSquares weights) const;
};

}  // namespace pmle::fitting
