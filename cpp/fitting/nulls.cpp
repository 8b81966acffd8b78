#include "fitting/nulls.hpp"

#include "fitting/statistics.hpp"
#include "operator/linear_system.hpp"
#include "operator/vectors.hpp"

namespace pmle::fitting {
namespace {

constexpr double kNullTolerance = 1e-13;

/// a with sum_j theta_i theta_j (a_i + a_j) = sums_i.
///
/// The system is singular if the observed pairs form a bipartite graph, so a little is added to
/// its diagonal, which keeps round-off in `sums` from growing.
Vector row_effects(const Observations& data, const Vector& theta, const Vector& sums,
                   double tolerance) {
  const Vector weights = inverse_roots(multiplied(data.partner_sums(theta), theta));
  const Vector both = multiplied(weights, theta);
  const double diagonal = 1 + 1e-9 * std::sqrt(tolerance);
  const auto times = [&](const Vector& a) {
    const Vector partners = data.partner_sums(multiplied(a, both));
    return generated(data.n(), [&](auto i) { return diagonal * a[i] + both[i] * partners[i]; });
  };
  return multiplied(solve_definite(times, multiplied(sums, weights), tolerance), weights);
}

/// theta with theta_i sum_j theta_j = degree_i, by Newton's method in log theta.
LowRank degree_product(const PseudoLikelihood& target, const Vector& sums) {
  constexpr int kNewtonSteps = 20;
  const Observations& data = target.data;
  const int n = data.n();
  const double no_edge = target.at_zero(Loss::Order::slope);
  const Vector counts = data.counts();
  Vector shares = generated(n, [&](auto i) {
    const double degree = sums[i] - no_edge * counts[i];
    return std::abs(degree) <= 1e-12 * std::abs(no_edge) * counts[i] ? 0 : degree;
  });
  if (const auto [least, most] = std::ranges::minmax(shares); least < 0 && most > 0) {
    throw std::invalid_argument(
        R"(null="degree" needs row sums of one sign, as in a graph; for signed data use )"
        R"(null="rows")");
  }
  const double volume = total(shares);
  for (double& share : shares) share /= volume != 0 ? volume : 1;
  // A sum over many rows cannot be more precise than this.
  const double enough = std::max(kNullTolerance, 1e-15 * std::sqrt(n)) * peak(shares);
  Vector theta = shares;
  for (int round = 0; round < kNewtonSteps; ++round) {
    // A step of Sinkhorn's scaling keeps Newton's method within its reach.
    Vector misfit = data.partner_sums(theta);
    for (int i = 0; i < n; ++i)
      theta[i] = std::sqrt(theta[i] * shares[i] / (misfit[i] > 0 ? misfit[i] : 1));
    misfit = data.partner_sums(theta);
    for (int i = 0; i < n; ++i) misfit[i] = shares[i] - theta[i] * misfit[i];
    if (peak(misfit) <= enough) break;
    const Vector step = row_effects(data, theta, misfit, 1e-6);
    const double length = std::max(peak(step), 1.0);
    for (int i = 0; i < n; ++i) theta[i] *= std::exp(step[i] / length);
  }
  return LowRank{no_edge}.plus(theta, volume);
}

/// mean + a_i + a_j, where 2 (a_i + a_j) = (a_i + 1) (a_j + 1) - (a_i - 1) (a_j - 1).
LowRank row_sum_null(const Observations& data, Vector sums, double mean) {
  const int n = data.n();
  const Vector counts = data.counts();
  for (int i = 0; i < n; ++i) sums[i] -= mean * counts[i];
  const double largest = peak(sums) / n, unit = largest > 0 ? largest : 1;
  for (double& sum : sums) sum /= unit;
  const Vector effects = row_effects(data, Vector(n, 1.0), sums, kNullTolerance);
  const auto moved = [&](double by) {
    return generated(n, [&](auto i) { return effects[i] + by; });
  };
  return LowRank{mean}.plus(moved(1), unit / 2).plus(moved(-1), -unit / 2);
}

bool is_fitted(Null null) {
  return null == Null::mean || null == Null::rows || null == Null::degree;
}

}  // namespace

PseudoLikelihood with_null(PseudoLikelihood target, Null null) {
  if (target.expected)
    target.null = {target.data.implicit() ? target.at_zero(Loss::Order::slope) : 0};
  if (!is_fitted(null)) return target;
  const Vector sums = row_sums(target);
  if (null == Null::degree) {
    target.null = degree_product(target, sums);
    return target;
  }
  const double mean = total(sums) / (2 * target.data.pairs());
  target.null = null == Null::rows ? row_sum_null(target.data, sums, mean) : LowRank{mean};
  if (const auto& squares = target.loss->squares; squares && squares->gain != 0) {
    // Taking a large offset off the entries themselves keeps their digits.
    target.data = target.data.with_centre(target.data.centre() + mean / squares->gain);
    target.null.offset = 0;
  }
  return target;
}

PseudoLikelihood with_mean_terms(PseudoLikelihood target, const search::Space& space, Null null,
                                 std::optional<double> ridge) {
  target.ridge = ridge.value_or(0);
  const double n = target.data.n(), pairs = target.data.pairs();
  // The term for row sums counts all pairs, which is fair to missing ones only if x_i^2 is fixed.
  const bool fair =
      null == Null::mean || (n > 2 && (target.data.complete() || space.one_modulus()));
  if (ridge || !is_fitted(null) || !fair) return target;
  const auto& squares = target.loss->squares;
  double curvature =
      squares ? squares->curvature : total(row_sums(target, Loss::Order::curvature)) / (2 * pairs);
  if (null == Null::degree) {
    // This null takes up only that share of a constant which lies along theta.
    const std::span theta = target.null.vectors;
    curvature *= peak(theta) > 0 ? std::pow(total(theta), 2) / (n * dot(theta, theta)) : 0;
  }
  if (null == Null::mean) {
    target.joint = curvature / (2 * n * pairs);
  } else {
    target.centring = curvature * pairs / (n * n * (n - 1));
  }
  return target;
}

}  // namespace pmle::fitting
