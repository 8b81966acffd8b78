#include "fitting/families.hpp"
#include "fitting/scale.hpp"

namespace pmle::fitting {
namespace {

/// The strength at which entries spread evenly over an interval give the observed spike.
double interval_strength(const Observations& data, const FitRequest& request, double eigenvalue) {
  const search::Space& space = request.searcher.space;
  const Null null = request.settings.null;
  const double variance = std::pow(space.high() - space.low(), 2) / 12;
  const double mean_square = std::pow(space.high() + space.low(), 2) / 4;
  // The top eigenvalue of x x' less its null, per site.
  double spike = variance + (null == Null::degree || null == Null::rows ? 0 : mean_square);
  if (null == Null::mean)
    spike = (variance + std::sqrt(variance * (variance + 4 * mean_square))) / 2;
  return spike_strength(eigenvalue) * data.n() / std::sqrt(2 * data.pairs()) / spike;
}

Fitted fit_residuals(const Residuals& residuals, FitRequest request, Null null) {
  request.settings.null = null;
  const search::Space& space = request.searcher.space;
  const auto joined = [&](PseudoLikelihood target) {
    return with_mean_terms(std::move(target), space, null, request.settings.ridge);
  };
  Fitted best = with_best_sign(request.settings.groups, [&](double sign) {
    Random random(0);
    const Eigenpair top = space.one_modulus() ? Eigenpair()
                                              : top_eigenpair(residuals.normalised().scaled(sign),
                                                              request.eigensolver, {1e-3}, random);
    const PseudoLikelihood unit = residuals.target.scaled(sign);
    if (space.interval) {
      const double strength = interval_strength(unit.data, request, top.value);
      return as_fitted(find_maximum(joined(unit.scaled(strength)), request.searcher), request);
    }
    return as_fitted(fit_scale(joined(unit), breaking_ties(request.searcher, 1), top.vector),
                     request);
  });
  best.kurtosis = residuals.kurtosis;
  return best;
}

/// The first of the nulls, unless the last fits clearly better.
std::pair<Null, Residuals> around_rows(const Bounded& entries, std::span<const Null> nulls) {
  Residuals first = standardised(entries, nulls.front());
  if (nulls.size() == 1) return {nulls.front(), std::move(first)};
  Residuals last = standardised(entries, nulls.back());
  const double gain = std::log(first.target.loss->width / last.target.loss->width);
  if (entries.plain.data.pairs() * gain > kEvidence) return {nulls.back(), std::move(last)};
  return {nulls.front(), std::move(first)};
}

}  // namespace

Fitted fit_squares(const Bounded& entries, FitRequest request) {
  const Settings& settings = request.settings;
  const search::Space& space = request.searcher.space;
  if (request.searcher.options.exact && settings.ridge.value_or(0) != 0)
    throw std::invalid_argument("method='exact' with a ridge needs a loss, such as Gaussian(snr)");
  if (settings.null != Null::open)
    return fit_residuals(standardised(entries, settings.null), request, settings.null);

  const Residuals residuals = standardised(entries, Null::mean);
  const auto even = [&] { return fit_residuals(residuals, request, Null::mean); };
  // A signal of one sign is itself a row effect.
  if (space.low() >= 0 || space.high() <= 0) return even();
  std::pair rows = {Null::mean, residuals};
  const auto with_rows = [&] {
    rows = around_rows(entries, request.row_nulls);
    return rows.second.target;
  };
  try {
    if (auto found = fit_if_even(residuals.target, with_rows, settings.groups, even))
      return std::move(*found);
  } catch (const NoInformation&) {  // row effects that leave nothing may be groups
    return even();
  }
  return fit_residuals(rows.second, request, rows.first);
}

}  // namespace pmle::fitting
