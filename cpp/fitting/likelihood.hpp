#pragma once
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
  };
  Vector nodes;
  std::vector<Weights> weights;  // of each node's value in a, b and c
  bool through_all = false;
};

/// Thrown where a sum over the implicit entries of a sparse matrix has no low-rank form.
struct NeedsAllPairs : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The objective of a fit. With w_ij = x_i x_j / sqrt(N), and sums over the observed pairs i < j:
///
///   sum [g(y_ij, w_ij) - g(y_ij, 0) - P_ij w_ij] + ridge (sum_i x_i)^2 / (2 N)
///     + joint (sum x_i x_j)^2.
///
/// P is the null. The last term is what a jointly fitted offset gains.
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
  double straight_range = search::Range().high;  // of |w|, over which g is nearly linear
  int degrees = 4;  // of the polynomials that stand for the implicit part on an interval

  [[nodiscard]] double root_n() const { return std::sqrt(data.n()); }
  /// The last two terms, from the sum of x and the sum of x_i x_j.
  [[nodiscard]] double mean_terms(double sum, double pair_sum) const {
    return ridge * sum * sum / (2 * data.n()) + joint * pair_sum * pair_sum;
  }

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
};

}  // namespace pmle::fitting
