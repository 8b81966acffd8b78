#include "search/state.hpp"

#include <utility>

namespace pmle::search {

State::State(const Hamiltonian& hamiltonian, std::vector<double> x, Monitor& monitor)
    : hamiltonian_(hamiltonian), monitor_(monitor), product_(*hamiltonian.couplings) {
  if (hamiltonian.quartics) squares_.emplace(*hamiltonian.quartics);
  reset(std::move(x));
}

void State::reset(std::vector<double> x) {
  x_ = std::move(x);
  product_.reset(x_, monitor_);
  if (squares_) squares_->reset(squared(x_), monitor_);
  totals_ = hamiltonian_.totals(x_);
  moves_ = 0;
}

double State::joint_gain(const Move& first, const Move& second) const {
  double gain =
      first.local_gain + second.local_gain +
      first.step[kSum] * second.step[kSum] * hamiltonian_.couplings->at(first.site, second.site);
  if (hamiltonian_.quartics) {
    gain -= hamiltonian_.quartic_weight * first.step[kNorm] * second.step[kNorm] *
            hamiltonian_.quartics->at(first.site, second.site);
  }
  return gain +
         hamiltonian_.terms.gain(totals_, first.step + second.step, first.fourth + second.fourth);
}

void State::move(int i, double to) {
  const Totals step = totals_change(x_[i], to, hamiltonian_.truth[i]);
  product_.move(i, step[kSum]);
  if (squares_ && step[kNorm] != 0) squares_->move(i, step[kNorm]);
  totals_ = totals_ + step;
  x_[i] = to;
  if (++moves_ % 256 == 0) monitor_.poll();
}

void State::reflect() {
  for (double& entry : x_) entry = 0 - entry;
  product_.negate();
  totals_ = hamiltonian_.totals(x_);
}

Candidate State::score() {
  const auto even = [](const Operator& matrix) { return matrix.mirrored() && !matrix.wide(); };
  const bool clean = moves_ <= hamiltonian_.n && even(*hamiltonian_.couplings) &&
                     (!hamiltonian_.quartics || even(*hamiltonian_.quartics));
  if (moves_ > 0 && !clean) reset(x_);

  constexpr double kDominated = 0x1p30;
  double bulk = 0, outlying = 0, sum = 0, norm = 0, pairs = 0, square_pairs = 0;
  for (int i = 0; i < hamiltonian_.n; ++i) {
    const double square = x_[i] * x_[i];
    const double term = x_[i] * (product_[i] / 2 + hamiltonian_.field[i]) +
                        square * (quadratic(i) + hamiltonian_.diagonal[i]) / 2 -
                        hamiltonian_.space.cost(i, x_[i]);
    (std::abs(term) < kDominated ? bulk : outlying) += term;
    // Running sums, since sum^2 - norm would cancel when one entry dominates.
    pairs += x_[i] * std::exchange(sum, sum + x_[i]);
    square_pairs += square * std::exchange(norm, norm + square);
  }
  const TotalTerms& terms = hamiltonian_.terms;
  bulk += pairs * (terms.pair + terms.pair_square * pairs) + terms.ridge * sum * sum / 2 -
          terms.quartic * square_pairs;
  const Totals totals = hamiltonian_.totals(x_);
  bulk -= terms.penalty * std::pow(totals[kOverlap] - terms.target, 2) / 2;
  return {x_, bulk + outlying, bulk, terms.violation(totals)};
}

}  // namespace pmle::search
