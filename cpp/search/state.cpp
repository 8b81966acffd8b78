#include "search/state.hpp"

#include <utility>

namespace pmle::search {

State::State(const Model& model, std::vector<double> x, Monitor& monitor)
    : model_(model), monitor_(monitor), squares_(model.n) {
  reset(std::move(x));
}

void State::reset(std::vector<double> x) {
  x_ = std::move(x);
  product_ = model_.couplings.exact.multiply(x_, monitor_);
  if (model_.quartics) {
    for (int i = 0; i < model_.n; ++i) squares_[i] = x_[i] * x_[i];
    squares_ = model_.quartics->exact.multiply(squares_, monitor_);
  }
  totals_ = model_.totals(x_);
  moves_ = 0;
}

double State::joint_gain(const Move& first, const Move& second) const {
  double gain =
      first.local_gain + second.local_gain +
      first.step[kSum] * second.step[kSum] * model_.couplings.exact.at(first.site, second.site);
  if (model_.quartics) {
    gain -= model_.quartic_weight * first.step[kNorm] * second.step[kNorm] *
            model_.quartics->exact.at(first.site, second.site);
  }
  return gain +
         model_.collective.gain(totals_, first.step + second.step, first.fourth + second.fourth);
}

void State::move(int i, double to) {
  const Totals step = totals_change(x_[i], to, model_.truth[i]);
  model_.couplings.exact.add_row(i, step[kSum], product_);
  if (model_.quartics && step[kNorm] != 0) model_.quartics->exact.add_row(i, step[kNorm], squares_);
  totals_ = totals_ + step;
  x_[i] = to;
  if (++moves_ % 256 == 0) monitor_.poll();
}

void State::reflect() {
  for (double& entry : x_) entry = 0 - entry;
  for (double& entry : product_) entry = -entry;
  totals_ = model_.totals(x_);
}

Candidate State::score() {
  const auto even = [](const Matrix& matrix) {
    return matrix.compact.mirrored() && !matrix.compact.wide();
  };
  const bool clean =
      moves_ <= model_.n && even(model_.couplings) && (!model_.quartics || even(*model_.quartics));
  if (moves_ > 0 && !clean) reset(x_);

  constexpr double kDominated = 0x1p30;
  double bulk = 0, outlying = 0, sum = 0, norm = 0, pairs = 0, square_pairs = 0;
  for (int i = 0; i < model_.n; ++i) {
    const double square = x_[i] * x_[i];
    const double term = x_[i] * (product_[i] / 2 + model_.field[i]) + square * quadratic(i) / 2;
    (std::abs(term) < kDominated ? bulk : outlying) += term;
    // Running sums, since sum^2 - norm would cancel when one entry dominates.
    pairs += x_[i] * std::exchange(sum, sum + x_[i]);
    square_pairs += square * std::exchange(norm, norm + square);
  }
  const Collective& terms = model_.collective;
  bulk += pairs * (terms.pair + terms.pair_square * pairs) + terms.ridge * sum * sum / 2 -
          terms.quartic * square_pairs;
  return {x_, bulk + outlying, bulk, terms.violation(model_.totals(x_))};
}

}  // namespace pmle::search
