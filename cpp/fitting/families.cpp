#include "fitting/families.hpp"

#include <cstdio>

namespace pmle::fitting {
namespace {

constexpr double kFloatRange = 1e302;

/// The log-likelihood that `count` standard normal numbers gain if their variance may exceed 1.
double excess_evidence(const Vector& numbers, double count) {
  const double ratio = std::max(dot(numbers, numbers) / count, 1.0);
  return count / 2 * (ratio - 1 - std::log(ratio));
}

}  // namespace

void require_magnitude(double spread, double largest) {
  if (1 / largest < spread && spread < largest) return;
  std::array<char, 16> size = {};
  std::snprintf(size.data(), size.size(), "%.0e", spread);
  throw std::invalid_argument(std::string("the entries vary by about ") + size.data() +
                              ", which is too extreme for double precision; multiply the matrix "
                              "by a constant, which changes no label");
}

Residuals standardised(const Bounded& entries, Null null) {
  const double unit = entries.peak > 0 ? std::ldexp(1.0, std::ilogb(entries.peak)) : 1;
  require_magnitude(unit, kFloatRange * 1e5);
  PseudoLikelihood target = with_null({entries.plain.data, least_squares({1 / unit, 1})}, null);
  const Moments moments = row_moments(target);
  const double count = 2 * target.data.pairs(), spread = std::sqrt(total(moments.squares) / count);
  // Nulls with a term for each row are fitted by iteration, and less precisely.
  if (!(spread > (target.null.rank() > 0 ? 1e-10 : 1e-14))) {
    throw NoInformation(
        "the matrix holds no information: off the diagonal it is constant, or equal to its null. "
        "Check the data, or choose another null");
  }
  require_magnitude(spread * unit, kFloatRange);
  target.loss = least_squares({1 / (spread * unit), 1});
  target.null = target.null.scaled(1 / spread);
  return {target, total(moments.fourths) / count / std::pow(spread, 4)};
}

std::optional<Bounded> capped(const PseudoLikelihood& data, const Entries& entries) {
  constexpr double kExtreme = 10, kCap = 3;  // times the median of the positive entries
  const PairSample sample = sample_pairs(data.data, kSamplePairs / 10);
  const double median =
      sample.median([](double y) { return y > 0 ? y : std::nan(""); }).value_or(entries.peak);
  if (entries.least == 0 && entries.peak <= kExtreme * median) return {};
  // Huber's score is the clipped entry.
  const double half = kCap * median / 2;
  return Bounded{tabulated({data.data.with_centre(half), huber(1 / half, half), {-1}}), 2};
}

Fitted as_fitted(Maximum found, const FitRequest& request) {
  Vector margins = found.margins(request.searcher.space);
  return {
      std::move(found.target),   request.settings,  std::move(found.x), found.value, found.status,
      std::move(found.restarts), std::move(margins)};
}

Searcher breaking_ties(Searcher searcher, double unit) {
  const double radius = searcher.space.radius();
  searcher.tie_breaker = 1e-8 * unit / (radius > 0 ? radius : 1);
  return searcher;
}

Fitted with_best_sign(std::optional<Pattern> groups, const std::function<Fitted(double)>& fit) {
  std::vector<Fitted> ends;
  if (groups != Pattern::repel) ends.push_back(fit(1));
  if (groups != Pattern::attract) ends.push_back(fit(-1));
  return best_of(std::move(ends));
}

std::optional<Fitted> fit_if_even(const PseudoLikelihood& residuals,
                                  const std::function<PseudoLikelihood()>& with_rows,
                                  std::optional<Pattern> groups,
                                  const std::function<Fitted()>& even) {
  constexpr double kAligned = 2.5;     // standard deviations
  constexpr double kExplained = 0.75;  // of the evidence
  const Vector counts = residuals.data.counts();
  const Vector sums = multiplied(row_sums(residuals), inverse_roots(counts));
  const double seen = std::ssize(counts) - std::ranges::count(counts, 0);
  const double evidence = excess_evidence(sums, seen);
  if (evidence <= kEvidence) return even();
  // The row sums of unequal groups point at the groups, so they predict what the null leaves.
  // Those of row effects are independent of it.
  const PseudoLikelihood rest = with_rows();
  const double spread = std::sqrt(2 * total(row_moments(tabulated(rest, sums)).squares));
  double alignment = dot(sums, product(rest)(sums));
  if (groups != Pattern::attract)
    alignment = groups == Pattern::repel ? -alignment : std::abs(alignment);
  if (alignment <= kAligned * spread) return {};
  Fitted found = even();
  const Vector roots = generated(std::ssize(counts), [&](auto i) { return std::sqrt(counts[i]); });
  const Vector left = Complement({roots, multiplied(roots, found.x)}).projected(sums);
  if (excess_evidence(left, seen) > std::max(kEvidence, (1 - kExplained) * evidence)) return {};
  return found;
}

}  // namespace pmle::fitting
