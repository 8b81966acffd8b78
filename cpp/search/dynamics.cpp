#include "search/dynamics.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::search {

SiteScales::SiteScales(const Hamiltonian& hamiltonian, const Tuning& tuning)
    : hamiltonian(hamiltonian),
      tuning(tuning),
      field(padded(hamiltonian.n)),
      diagonal(field.size()),
      truth(field.size()),
      mobility(field.size()) {
  const std::span<const float> row_norms = hamiltonian.couplings->row_norms();
  std::vector<double> norms(row_norms.begin(), row_norms.end());
  std::erase(norms, 0.0);
  if (!norms.empty()) {
    large_norm = quantile(norms, 0.9);
    small_norm = quantile(norms, 0.25);
  }
  // Under a penalty the sites compete through their fields too, as the items of a knapsack do.
  const double contest = hamiltonian.terms.penalty > 0
                             ? std::sqrt(dot(hamiltonian.field, hamiltonian.field) / hamiltonian.n)
                             : 0;
  if (contest > 0) {
    large_norm = std::max(norms.empty() ? 0 : large_norm, contest);
    small_norm = std::max(norms.empty() ? 0 : small_norm, contest);
  }
  // A nearly empty row must not turn the forces from the totals into huge steps.
  const bool local = hamiltonian.terms.trivial() && hamiltonian.couplings->low_rank().empty();
  const float least_norm = to_float(local ? 1e-6 * small_norm : 0.3 * small_norm);
  for (int i = 0; i < hamiltonian.n; ++i) {
    field[i] = to_float(hamiltonian.field[i]);
    diagonal[i] = to_float(hamiltonian.diagonal[i]);
    truth[i] = static_cast<float>(hamiltonian.truth[i]);
    mobility[i] = 1 / std::max({row_norms[i], least_norm, 1e-15F});
    truth_square += hamiltonian.truth[i] * hamiltonian.truth[i] / hamiltonian.n;
  }
  const TotalTerms& terms = hamiltonian.terms;
  double norm = std::max(terms.windows[kNorm].high, 0.0);
  if (terms.quartic > 0) norm = std::min(norm, large_norm / terms.quartic);
  const double sum = std::max({terms.windows[kSum].low, -terms.windows[kSum].high, 0.0});
  norm = std::max({norm, terms.windows[kNorm].low, sum * sum / hamiltonian.n});
  amplitude = clip(std::sqrt(norm / hamiltonian.n), 1e-12, 1.0);
}

Fields::Fields(const SiteScales& scales)
    : hamiltonian(scales.hamiltonian),
      linear(hamiltonian.couplings.get(), scales.field),
      quadratic(hamiltonian.quartics.get(), scales.diagonal),
      square_weight(to_float(-hamiltonian.quartic_weight)) {}

void Fields::start_at(std::span<const float> x, std::span<const float> squares, float quantum) {
  std::vector<Change> changes;
  const auto add = [&](FastField& field, std::span<const float> amounts, float weight, float unit) {
    changes.clear();
    for (int i = 0; i < hamiltonian.n; ++i) {
      if (amounts[i] != 0) changes.push_back({i, weight * amounts[i]});
    }
    field.move(changes, unit);
  };
  add(linear, x, 1, quantum);
  if (hamiltonian.quartics) add(quadratic, squares, square_weight, 0);
}

}  // namespace pmle::search
