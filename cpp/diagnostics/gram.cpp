#include "common/eigensolver.hpp"
#include "diagnostics/structure.hpp"

namespace pmle::diagnostics {

Skewness gram_skewness(const CentredScores& centred, const NoiseTest& test) {
  constexpr int kFewestRows = 20, kSpectrumRows = 400;
  constexpr int kSignals = 3;            // eigenvalues at each end that may be structure
  constexpr double kSignificant = 3.5;   // standard deviations
  constexpr double kLargestEntry = 0.8;  // of the norm of its rows
  const Couplings scores = centred.scores.couplings();
  const int n = scores.matrix.n, rows = std::min(n, kSpectrumRows);
  const std::optional<double> implied = test.implied_skewness;
  // Where pairs are few, triangles are part of the structure.
  if (test.graph || scores.matrix.sparse()) return {};
  if (n < kFewestRows) return {implied.value_or(0)};

  const Vector weights = inverse_roots(centred.moments.squares);
  const auto row = [&](std::int64_t k) { return static_cast<int>(k * (n - 1) / (rows - 1)); };
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(rows, rows);
  for (int a = 0; a < rows; ++a) {
    for (int b = a + 1, i = row(a); b < rows; ++b) {
      const double score = scores.scale * scores.matrix.at(i, row(b)) - scores.null.offset;
      lower(b, a) = std::isnan(score) ? 0 : score * weights[i] * weights[row(b)];
    }
  }
  const std::span<const double> entries(lower.data(), lower.size());
  // Heavy tails make any skewness.
  if (!implied && peak(entries) > kLargestEntry * std::sqrt(2 * n * dot(entries, entries)) / rows)
    return {};
  const Eigen::VectorXd values = eigenvalues(lower);
  const Vector bulk =
      generated(rows, [&](int k) { return values[std::clamp(k, kSignals, rows - 1 - kSignals)]; });
  const double mean = mean_of(bulk), variance = variance_of(bulk);
  // Without noise, the bulk's shape would be that of round-off.
  if (variance <= 1e-12 * dot(entries, entries) / rows) return {};
  const double third = sum_over(rows, [&](auto k) { return std::pow(bulk[k] - mean, 3); }) / rows;
  // A share of the rows has the root of that share of the skewness.
  const double widening = std::sqrt(1.0 * n / rows);
  const Skewness found = {widening * third / std::pow(variance, 1.5),
                          widening * std::sqrt(6.0) / rows};
  const double reach = kSignificant * found.error;
  // Structure adds to the correlations' variance, so the diagonal is trusted only where it agrees.
  if (implied && std::abs(found.value - *implied) < reach + 0.15 * std::abs(*implied))
    return {*implied};
  return std::abs(found.value) > reach ? found : Skewness();
}

}  // namespace pmle::diagnostics
