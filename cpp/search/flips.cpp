#include "search/flips.hpp"

#include <cmath>

#include "operator/numeric.hpp"

namespace pmle::search {
namespace {

constexpr double kTie = 1e-13;  // a gain below this share of its terms may be round-off
constexpr int kSamples = 48;
constexpr int kMostRounds = 200;  // each makes progress, so this guards against round-off alone

}  // namespace

Flips::Flips(const BinaryQuadratic& problem, std::vector<double> x, Monitor& monitor)
    : problem_(problem),
      monitor_(monitor),
      low_(problem.low),
      high_(problem.high),
      x_(std::move(x)),
      steps_(large_vector<double>(x_.size())) {
  compute_fields();
  for (int i = 0; i < std::ssize(x_); ++i) {
    if ((x_[i] - low_) * (high_ - x_[i]) == 0) continue;
    steps_[i] = (local_[i] > 0 ? high_ : low_) - x_[i];
    flip(i);
  }
}

/// Calls use(i, j, J_ij) for the coupled pairs i < j.
template <class Use>
void Flips::for_each_pair(const Use& use) const {
  monitor_.poll();
  for (const auto [i, j, weight] : problem_.edges) use(i, j, weight);
  if (problem_.sparse()) return;
  const int n = problem_.matrix.n;
  std::vector<double> row(n);
  for (int i = 0; i + 1 < n; ++i) {
    problem_.matrix.read(i, i + 1, n - i - 1, &row[i + 1], problem_.scale);
    for (int j = i + 1; j < n; ++j) use(i, j, row[j]);
  }
}

void Flips::compute_fields() {
  local_ = problem_.field;
  const double rise = high_ - low_, middle = (low_ + high_) / 2;
  for (std::size_t i = 0; i < x_.size(); ++i) steps_[i] = std::copysign(rise, middle - x_[i]);
  if (std::ranges::all_of(x_, [](double entry) { return entry == 0; })) return;
  for_each_pair([local = local_.data(), x = x_.data()](int i, int j, double weight) {
    local[i] += weight * x[j];
    local[j] += weight * x[i];
  });
}

double Flips::value() {
  compute_fields();
  return problem_.constant + (dot(x_, local_) + dot(x_, problem_.field)) / 2;
}

void Flips::flip(int i, double floor) {
  const MatrixView& matrix = problem_.matrix;
  const int count = matrix.length(i);
  if (std::ssize(row_) < count) row_.resize(count);
  matrix.read(i, 0, count, row_.data(), problem_.scale * steps_[i]);
  x_[i] = steps_[i] > 0 ? high_ : low_;
  steps_[i] = std::copysign(high_ - low_, -steps_[i]);
  const bool sparse = matrix.sparse();
  const std::int32_t* columns = sparse ? matrix.columns + matrix.starts[i] : nullptr;
  if (sparse) {
    for (int k = 0; k < count; ++k) local_[columns[k]] += row_[k];
  } else {
    row_[i] = 0;
    for (int j = 0; j < count; ++j) local_[j] += row_[j];
  }
  for (int k = 0; floor < Range().high && k < count; ++k) {
    const int j = sparse ? columns[k] : k;
    if (gain(j) > floor) unstable_.push_back(j);
  }
}

double Flips::chain(int i, double least) {
  constexpr std::size_t kLongest = 16;
  // A flip may leave the penalty as it is, and yet lead to one that lifts it.
  constexpr double kSideways = 0.2;
  double total = 0, size = 0;
  chain_.clear();
  unstable_.clear();
  while (true) {
    total += gain(i);
    size += std::abs(gain(i));
    const double floor = kSideways * std::min(total - std::min(least, 0.0), 0.0) + kTie * size;
    flip(i, floor);
    chain_.push_back(i);
    std::erase_if(unstable_, [&](int j) {
      return !(gain(j) > floor) || std::ranges::find(chain_, j) != chain_.end();
    });
    if (unstable_.empty() || chain_.size() == kLongest) break;
    i = *std::ranges::max_element(unstable_, {}, [&](int j) { return gain(j); });
    // Among sideways flips the oldest is taken, so that the chain closes and does not wander.
    if (gain(i) < -floor) i = unstable_[0];
  }
  if (std::abs(total) <= kTie * size) total = 0;
  if (total <= least) {
    for (const int site : chain_) flip(site);
  }
  return total;
}

void Flips::climb_singly() {
  bool moved = true;
  for (int round = 0; moved && round < kMostRounds && !monitor_.out_of_time(); ++round) {
    monitor_.poll();
    moved = false;
    for (int i = 0; i < std::ssize(x_); ++i) {
      if (!(gain(i) > 0)) continue;
      flip(i);
      moved = true;
    }
  }
}

// Two sites gain more together than apart only if they are coupled, and a chain from either one
// finds the best second.
void Flips::climb() {
  std::vector<int> firsts;
  for (int round = 0; round < kMostRounds && !monitor_.out_of_time(); ++round) {
    climb_singly();
    firsts.clear();
    for_each_pair([&](int i, int j, double weight) {
      const double joint = steps_[i] * steps_[j] * weight;
      if (gain(i) + gain(j) + joint > 8 * kTie * std::abs(joint)) firsts.push_back(i);
    });
    firsts.erase(std::unique(firsts.begin(), firsts.end()), firsts.end());
    bool moved = false;
    for (const int i : firsts) moved = chain(i, 0) > 0 || moved;
    if (!moved) return;
  }
}

std::vector<double> Flips::losses_behind_barriers(Random& random) {
  constexpr double kLeastRatio = 3;
  std::vector<double> losses;
  for (int sample = 0; sample < kSamples; ++sample) {
    const auto i = static_cast<int>(random.below(x_.size()));
    const double single = -gain(i), whole = std::abs(chain(i, Range().high));
    if (single > kLeastRatio * whole) losses.push_back(whole);
  }
  return losses;
}

bool Flips::behind_barriers() {
  // In their own order the sites would all make the same choice, which is far from typical.
  Random random(0);
  for (std::size_t visit = 0; visit < 2 * x_.size(); ++visit) {
    if (const auto i = static_cast<int>(random.below(x_.size())); gain(i) > 0) flip(i);
  }
  climb_singly();
  return losses_behind_barriers(random).size() > kSamples / 2;
}

void Flips::anneal(Schedule& schedule, Random& random) {
  constexpr double kHot = 0.5, kCold = 0.02;
  const int n = static_cast<int>(x_.size());
  for (int i = 0; i < n; ++i) chain(i, 0);
  std::vector<double> losses = losses_behind_barriers(random);
  std::erase(losses, 0.0);
  const double typical_loss = losses.empty() ? 0 : quantile(losses, 0.5);
  std::vector<double> best = x_;
  double lead = 0;  // over `best`
  for (int i = 0; schedule.advance();) {
    const double temperature = typical_loss * kHot * std::pow(kCold / kHot, schedule.progress());
    for (std::size_t flips = 0; flips < 2 * x_.size(); flips += chain_.size(), i = (i + 1) % n) {
      if (i % 1024 == 1023) monitor_.poll();
      const double least = temperature * std::log(random.uniform()) - 1e-300;
      if (const double gained = chain(i, least); gained > least) lead += gained;
    }
    if (lead > 0) {
      best = x_;
      lead = 0;
    }
  }
  x_ = std::move(best);
  compute_fields();
}

}  // namespace pmle::search
