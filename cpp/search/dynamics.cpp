#include "search/dynamics.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::search {

Terrain::Terrain(const Model& model)
    : model(model), field(padded(model.n)), truth(field.size()), mobility(field.size()) {
  const std::span<const float> row_norms = model.couplings.compact.row_norms();
  std::vector<double> norms(row_norms.begin(), row_norms.end());
  std::erase(norms, 0.0);
  if (!norms.empty()) {
    large_norm = quantile(norms, 0.9);
    small_norm = quantile(norms, 0.25);
  }
  // A nearly empty row must not turn the collective forces into huge steps.
  const float least_norm = tame(model.collective.trivial() ? 1e-6 * small_norm : 0.3 * small_norm);
  for (int i = 0; i < model.n; ++i) {
    field[i] = tame(model.field[i]);
    truth[i] = static_cast<float>(model.truth[i]);
    mobility[i] = 1 / std::max({row_norms[i], least_norm, 1e-15F});
    truth_square += model.truth[i] * model.truth[i] / model.n;
  }
  const Collective& terms = model.collective;
  double norm = std::max(terms.windows[kNorm].high, 0.0);
  if (terms.quartic > 0) norm = std::min(norm, large_norm / terms.quartic);
  const double sum = std::max({terms.windows[kSum].low, -terms.windows[kSum].high, 0.0});
  norm = std::max({norm, terms.windows[kNorm].low, sum * sum / model.n});
  amplitude = clip(std::sqrt(norm / model.n), 1e-12, 1.0);
}

Fields::Fields(const Terrain& terrain)
    : model(terrain.model),
      linear(terrain.field),
      quadratic(linear.size()),
      square_weight(tame(-model.quartic_weight)) {}

void Fields::start_at(std::span<const float> x, std::span<const float> squares, float quantum) {
  std::vector<Change> changes;
  const auto add = [&](const Matrix& matrix, std::span<const float> amounts, float weight,
                       float unit, Aligned<float>& field) {
    changes.clear();
    for (int i = 0; i < model.n; ++i) {
      if (amounts[i] != 0) changes.push_back({i, weight * amounts[i]});
    }
    matrix.compact.add_rows(changes, unit, field.data());
  };
  add(model.couplings, x, 1, quantum, linear);
  if (model.quartics) add(*model.quartics, squares, square_weight, 0, quadratic);
}

Schedule::Schedule(std::int64_t steps, int n, double deadline, Monitor& monitor)
    : steps_(steps),
      steps_per_poll_(std::max(1, 8192 / n)),
      start_(monitor.elapsed_seconds()),
      deadline_(deadline),
      monitor_(monitor) {}

bool Schedule::advance() {
  ++step_;
  if (step_ % steps_per_poll_ == 0) {
    monitor_.poll();
    if (deadline_ < Monitor::kNoLimit) {
      time_used_ =
          deadline_ > start_ ? (monitor_.elapsed_seconds() - start_) / (deadline_ - start_) : 1;
    }
  }
  // A pause early on must not change a run that has time to spare.
  constexpr double kGrace = 0.1;
  const double planned = static_cast<double>(step_) / static_cast<double>(steps_);
  progress_ = std::max(planned, (time_used_ - kGrace) / (1 - kGrace));
  hurried_ = hurried_ || progress_ > planned;
  return progress_ < 1;
}

}  // namespace pmle::search
