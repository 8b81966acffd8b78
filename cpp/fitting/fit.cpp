// The values that the entries take say which family applies: a graph, a signed graph, distances,
// or plain numbers. Within it, a richer model is taken if its likelihood pays for its parameters.
#include <numbers>

#include "fitting/families.hpp"

namespace pmle::fitting {
namespace {

FitRequest with_kind(const char* kind, FitRequest request, std::optional<Family> family = {}) {
  request.settings.kind = kind;
  request.settings.family = family.value_or(request.settings.family);
  return request;
}

/// The robust loss that was asked for, or else least squares.
Fitted fit_entries(const Bounded& entries, FitRequest request) {
  Family& family = request.settings.family;
  if (family == Family::huber || family == Family::cauchy)
    return fit_robustly(entries.plain, std::move(request));
  family = Family::squares;
  return fit_squares(entries, std::move(request));
}

/// Whether negative edges are common, or x frustrates clearly fewer than one group does.
bool signs_matter(const Observations& data, const Vector& x) {
  const PairSample sample = sample_pairs(data, 10 * kSamplePairs);
  const Vector &y = sample.entries, w = sample.signal(x);
  const double edges = sum_over(std::ssize(y), [&](auto k) { return y[k] != 0; });
  const double negative = sum_over(std::ssize(y), [&](auto k) { return y[k] < 0; });
  const double frustrated = sum_over(std::ssize(y), [&](auto k) { return y[k] * w[k] < 0; });
  return negative > 0.4 * edges || frustrated < 0.9 * negative;
}

/// Whether, once the entries are centred, the leading eigenvalue is negative and not noise.
bool dissimilar(const Bounded& entries, const Eigensolver& solver) {
  const int n = entries.plain.data.n();
  Random random(0);
  const PseudoLikelihood scores = standardised(entries, Null::mean).normalised();
  return top_eigenpair(scores, solver, {1e-2, true}, random, Complement({Vector(n, 1.0)})).value <
         -2.1 * std::pow(1 - 1.0 / n, 2);
}

/// Whether the loss is open, and Student's t(3) fits the residuals better than a normal law.
bool heavy_tailed(const Fitted& found, const FitRequest& request) {
  using std::numbers::e, std::numbers::pi, std::numbers::sqrt3;
  constexpr double kLaplaceKurtosis = 6;
  constexpr double kStudentMedian = 0.765;  // of the size of t(3)
  const PseudoLikelihood& target = found.target;
  const double spread = std::sqrt(std::max(1 - 2 * found.value / target.data.pairs(), 0.0));
  if (request.settings.family != Family::open || request.searcher.options.exact ||
      found.kurtosis <= kLaplaceKurtosis || spread < 1e-6)
    return false;
  PairSample sample = sample_pairs(target.data, kSamplePairs);
  Vector residuals(sample.entries.size());
  target.loss->evaluate(Loss::Order::slope, sample.entries, sample.signal(found.x),
                        residuals.data());
  for (std::size_t k = 0; k < residuals.size(); ++k) {
    sample.entries[k] = (residuals[k] - target.null.at(sample.rows[k], sample.columns[k])) *
                        target.loss->width / target.loss->snr;
  }
  const double centre = sample.median([](double r) { return r; }).value_or(0);
  const double size = sample.median([&](double r) { return std::abs(r - centre); }).value_or(0);
  const double width = size > 0 ? size / kStudentMedian : 1e-3 * spread;
  const double tails = sum_over(std::ssize(residuals), [&](auto k) {
    return sample.weights[k] * std::log1p(std::pow((sample.entries[k] - centre) / width, 2) / 3);
  });
  return 2 * tails / total(sample.weights) + std::log(width * pi * sqrt3 / 2) <
         std::log(spread * std::sqrt(2 * pi * e));
}

Fitted fit_graph(const Bounded& entries, FitRequest request, bool is_signed) {
  const PseudoLikelihood& data = entries.plain;
  Settings& settings = request.settings;
  const bool blocks =
      settings.family == Family::open && block_obstacle(data.data, request) == nullptr;
  if (is_signed && settings.null == Null::open) {
    FitRequest by_signs = with_kind("a signed graph", request);
    by_signs.settings.null = Null::none;
    Fitted found = fit_entries(entries, by_signs);
    if (!blocks || signs_matter(data.data, found.x)) return found;
    return fit_block_model(data, with_kind("a graph whose signs show no groups", request));
  }
  if (settings.null == Null::open) {
    request.row_nulls = {Null::degree};
    settings.kind = "a graph";
  }
  if (blocks && !is_signed) return fit_block_model(data, std::move(request));
  // No proof covers the block model, but one does modularity.
  if (request.searcher.options.exact && settings.null == Null::degree)
    settings.ridge = settings.ridge.value_or(0);
  return fit_entries(entries, std::move(request));
}

/// Nothing if the entries are no distances. Squared, those are inner products with row effects.
std::optional<Fitted> fit_if_distances(const Bounded& entries, FitRequest request) {
  std::optional<Bounded> clipped = capped(entries.plain, request.entries);
  const bool extreme = clipped.has_value();
  if (!dissimilar(clipped.value_or(entries), request.eigensolver)) return {};
  clipped.reset();  // its table is large
  request.settings.null = Null::rows;
  request.settings.groups = Pattern::repel;
  try {
    // Squares would swell an outlier.
    if (extreme && request.settings.family == Family::open &&
        heavy_tailed(fit_entries(entries, request), request))
      return fit_entries(entries, with_kind("distances with outliers", request, Family::huber));
    const PseudoLikelihood squares = {entries.plain.data.squared(), entries.plain.loss};
    return fit_entries({squares, std::pow(std::min(entries.peak, 1e154), 2)},
                       with_kind(kDistances, request));
  } catch (const NoInformation&) {  // too few rows to tell groups from row effects
    return {};
  }
}

Fitted fit_chosen(const PseudoLikelihood& data, FitRequest request) {
  const Entries& seen = request.entries;
  const Bounded entries = {data, seen.peak};
  const Settings asked = request.settings;
  const bool is_signed = seen.least < -1e-6 * seen.peak;  // beyond round-off
  request.settings.groups = asked.groups.value_or(Pattern::attract);
  if (asked.family == Family::blocks) {
    const char* obstacle = is_signed ? "entries of one sign" : block_obstacle(data.data, request);
    if (obstacle != nullptr)
      throw std::invalid_argument(std::string(R"(loss="blocks" needs )") + obstacle);
    return fit_block_model(data, std::move(request));
  }
  if (seen.mostly_zero && (asked.null == Null::open || asked.null == Null::degree))
    return fit_graph(entries, std::move(request), is_signed);
  if (asked.null != Null::open) return fit_entries(entries, std::move(request));

  if (asked.groups.value_or(Pattern::repel) == Pattern::repel && !is_signed && seen.zero_diagonal) {
    if (auto found = fit_if_distances(entries, request)) return std::move(*found);
  }
  if (!is_signed) request.row_nulls = {Null::rows, Null::degree};
  if (seen.gram) return fit_entries(entries, with_kind(kGram, request));
  Fitted found = fit_entries(entries, with_kind("noisy entries", request));
  // Uneven degrees make tails of their own, which are no outliers.
  if (found.settings.null == Null::degree || !heavy_tailed(found, request)) return found;
  return fit_entries(entries, with_kind("entries with outliers", request, Family::huber));
}

}  // namespace

Fitted fit(const PseudoLikelihood& data, FitRequest request) {
  Settings& settings = request.settings;
  const search::Space& space = request.searcher.space;
  if (settings.family == Family::given) {
    settings.groups = Pattern::attract;
    return as_fitted(
        find_maximum(with_mean_terms(data, space, settings.null, settings.ridge), request.searcher),
        request);
  }
  if (!space.penalised()) return fit_chosen(data, std::move(request));
  // The scale is that of the fit without the penalty.
  FitRequest free = request;
  free.searcher.space.costs.clear();
  Fitted first = fit_chosen(data, std::move(free));
  settings = first.settings;
  Fitted found = as_fitted(find_maximum(first.target, request.searcher), request);
  found.outliers = std::move(first.outliers);
  return found;
}

}  // namespace pmle::fitting
