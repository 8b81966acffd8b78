#include "fitting/families.hpp"

namespace pmle::fitting {
namespace {

struct RobustLoss {
  double width;  // in standard deviations, for 95% efficiency under normal noise
  std::shared_ptr<Loss> (*make)(double snr, double width);
};

struct Regression {
  double intercept = 0, slope = 0;
};

/// Of y on w, by iteratively reweighted least squares. `loss` has the snr 1 and the width 1.
Regression robust_regression(const Vector& y, Vector w, const Vector& counts, const Loss& loss,
                             bool intercept) {
  constexpr int kReweightings = 20;
  constexpr double kSettled = 1e-3;  // of the slope, which the sample gives less precisely
  const std::ptrdiff_t size = std::ssize(y);
  const double largest = peak(w), unit = largest > 0 ? largest : 1, one = intercept ? 1 : 0,
               zero = 0;
  for (double& entry : w) entry /= unit;
  Regression line;
  Vector residuals(size), weights(size);
  for (int round = 0; round < kReweightings; ++round) {
    for (int k = 0; k < size; ++k) residuals[k] = y[k] - line.intercept - line.slope * w[k];
    loss.evaluate(Loss::Order::slope, residuals, {&zero, 1}, weights.data());
    for (int k = 0; k < size; ++k)
      weights[k] = counts[k] * (residuals[k] != 0 ? weights[k] / residuals[k] : 1);
    // The normal equations [a b; b c] line = [p; q].
    const double a = one * total(weights), b = one * dot(weights, w), p = one * dot(weights, y);
    const double c = sum_over(size, [&](auto k) { return weights[k] * w[k] * w[k]; });
    const double q = sum_over(size, [&](auto k) { return weights[k] * w[k] * y[k]; });
    const double determinant = a * c - b * b, square = (a + c) * (a + c);
    if (square == 0) break;
    // Where they have rank one, as for a constant w, this is the shortest solution.
    const Regression previous = std::exchange(
        line, determinant > 1e-12 * square
                  ? Regression{(c * p - b * q) / determinant, (a * q - b * p) / determinant}
                  : Regression{(a * p + b * q) / square, (b * p + c * q) / square});
    const double change = std::max(std::abs(line.intercept - previous.intercept),
                                   std::abs(line.slope - previous.slope));
    if (change <= kSettled * std::abs(line.slope)) break;
  }
  return {line.intercept, line.slope / unit};
}

}  // namespace

Fitted fit_robustly(const PseudoLikelihood& data, FitRequest request) {
  constexpr double kNormalMad = 0.6744897501960817;
  constexpr double kStraight =
      0.35;  // standard deviations, over which either loss is nearly linear
  const bool is_huber = request.settings.family == Family::huber;
  const RobustLoss kind = is_huber ? RobustLoss{1.345, huber} : RobustLoss{2.385, cauchy};
  const Null asked = request.settings.null;
  const bool centred = asked != Null::none && asked != Null::matrix;
  const PairSample sample = sample_pairs(data.data, 10 * kSamplePairs);
  const double centre = centred ? sample.median([](double y) { return y; }).value_or(0) : 0;
  // Entries that equal the centre, as most of a sparse graph's do, say nothing of the width.
  const auto distance = [&](double y) { return y != centre ? std::abs(y - centre) : std::nan(""); };
  const double width = kind.width * sample.median(distance).value_or(1) / kNormalMad;
  if (is_huber) require_magnitude(width, 1e145);  // it is in the square of the data's units

  PseudoLikelihood plain = {data.data.with_centre(centre), kind.make(width, width)};
  const double one = 1;
  double unit = 0;  // what a residual of one width costs
  plain.loss->evaluate(Loss::Order::value, {&width, 1}, {&one, 1}, &unit);
  request.row_nulls.resize(1);  // clipped scores are no product
  if (asked == Null::degree || request.row_nulls[0] == Null::degree)
    plain.null = {plain.at_zero(Loss::Order::slope)};
  Fitted first = fit_squares({tabulated(plain, 1 / std::sqrt(unit)), 1}, request);
  // The regression will fit a joint offset together with x, which leaves no mean to remove.
  const Null null = first.target.joint != 0 ? Null::none : first.settings.null;
  first.target = plain;  // the scores are large

  // No w could change a residual beyond this limit, and its square would overflow.
  const Vector y = generated(std::ssize(sample.entries), [&](auto k) {
    return clip((sample.entries[k] - centre) / width, -1e150, 1e150);
  });
  const auto [shift, snr] =
      robust_regression(y, sample.signal(first.x), sample.weights, *kind.make(1, 1), centred);
  PseudoLikelihood target = {data.data.with_centre(centre + shift * width),
                             kind.make(snr * width, width)};
  target.straight_range = kStraight / (kind.width * std::abs(snr));
  target = with_mean_terms(with_null(target, null), request.searcher.space, null,
                           request.settings.ridge);
  request.settings = first.settings;
  const Searcher near = breaking_ties(request.searcher.also_from(std::move(first.x), true), unit);
  Fitted found = as_fitted(find_maximum(target, near), request);
  found.status = std::max(found.status, search::Status::heuristic);  // as the scale is
  found.restarts = std::move(first.restarts);
  constexpr int kNamedOutliers = 3, kOutlyingWidths = 10;
  const PairSample far = farthest_pairs(target.data, kNamedOutliers);
  for (std::size_t k = 0; k < far.entries.size(); ++k) {
    if (std::abs(far.entries[k]) > kOutlyingWidths * width)
      found.outliers.emplace_back(far.rows[k], far.columns[k],
                                  far.entries[k] + target.data.centre());
  }
  return found;
}

}  // namespace pmle::fitting
