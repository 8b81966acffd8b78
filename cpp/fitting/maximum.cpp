#include "fitting/maximum.hpp"

#include <cmath>
#include <numeric>

#include "fitting/gradient.hpp"
#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

using search::Status;

constexpr double kMostBits = 23;   // of the states that method="exact" may enumerate
constexpr double kQuickBits = 17;  // up to which enumeration is quicker than a search

Vector rivals(const search::Result& found) {
  const std::ptrdiff_t n = std::ssize(found.x);
  Vector states;
  for (std::ptrdiff_t run = 0; run < std::ssize(found.restart_values); ++run) {
    if (found.restart_values[run] < found.value - kNearlyAsGood * std::abs(found.value)) continue;
    states.insert(states.end(), found.restart_states.begin() + run * n,
                  found.restart_states.begin() + (run + 1) * n);
  }
  return states;
}

/// Local search on the pseudo-likelihood itself, from what its surrogates suggest.
class Refinement {
 public:
  Refinement(const PseudoLikelihood& target, const Searcher& searcher, search::Result found)
      : target_(target),
        searcher_(searcher),
        space_(searcher.space),
        monitor_(target.data.monitor()),
        n_(target.data.n()),
        random_(searcher.options.seed, ~0ULL),
        best_{target, found.x, search::Range().low, found.status, rivals(found)},
        restarts_(std::move(found.restart_states)),
        first_(std::move(found.x)),
        first_value_(found.value) {}

  Maximum run() {
    constexpr double kMostTries = 24, kKicksPerTry = 3;
    std::vector<Vector> candidates = {first_};
    if (worth_refitting()) {
      const Surrogate second(target_, space_, first_);
      keep_apart(searcher_.also_from(first_, !far_inside()).run(second.objective, 0.5, monitor_).x,
                 candidates);
    }
    if (target_.centring != 0 && !space_.interval && !space_.one_modulus() &&
        !monitor_.out_of_time()) {
      // The first surrogate centred x, which hides a lopsided state that reaches both ends.
      Vector ends(n_, space_.high());
      std::fill_n(ends.begin(), n_ / 2, space_.low());
      keep_apart(searcher_.run(Surrogate(target_, space_, ends).objective, 0.5, monitor_).x,
                 candidates);
    }
    Searcher inner = searcher_;
    inner.space = trusted_space();
    if (inner.space.values != space_.values && !monitor_.out_of_time()) {
      search::Result inside = inner.run(Surrogate(target_, inner.space).objective, 0.5, monitor_);
      keep_apart(inside.x, candidates);
      best_.restarts = rivals(inside);
      restarts_ = std::move(inside.restart_states);
    }
    // The surrogate's error shrinks as N grows, so only small problems get many tries.
    const double entries = target_.loss->squares ? 1e4 : 2e5;
    const double tries =
        std::round(searcher_.options.effort * std::min(kMostTries, entries / n_ / n_));
    for (std::size_t run = 0; run < tries && run * n_ < restarts_.size(); ++run) {
      keep_apart({&restarts_[run * n_], &restarts_[run * n_] + n_}, candidates);
    }
    for (const Vector& start : searcher_.starts) {  // the surrogate may have led a start astray
      const auto size = n_ - std::ranges::count(start, 0.0);
      const bool fresh = std::ranges::find(candidates, start) == candidates.end();
      if (fresh && size == space_.size.value_or(size)) candidates.push_back(start);
    }
    for (Vector& x : candidates) polish(std::move(x));

    constexpr int kConfirmations = 3;
    for (std::size_t done = 0; done + 2 <= tries && searcher_.options.restarts != 0; done += 2) {
      if (monitor_.out_of_time() || (done == 2 * kConfirmations && unanimous_)) break;
      polish(random_state(inner.space));
    }
    if (best_.moves) {
      best_.moves->perturb(static_cast<int>(std::min(kKicksPerTry * tries, 1e9)), random_);
      best_.x = best_.moves->x();
      best_.value = best_.moves->value();
    }
    if (monitor_.out_of_time()) best_.status = Status::time_limit;
    return std::move(best_);
  }

 private:
  /// Whether the estimate's products are much smaller than those that the surrogate was fitted on.
  [[nodiscard]] bool far_inside() const {
    const double mean_square = dot(first_, first_) / n_;
    return !target_.loss->squares && mean_square > 0 &&
           mean_square < std::pow(space_.radius(), 2) / 20;
  }

  /// Whether the surrogate was rough in a way that matters at this estimate.
  [[nodiscard]] bool worth_refitting() const {
    constexpr double kSlight = 1e-4;  // of the value; local moves can correct a term this small
    if (monitor_.out_of_time()) return false;
    const double sum = std::reduce(first_.begin(), first_.end());
    const double centred = target_.centring * dot(first_, first_) * sum * sum / n_;
    if (!space_.one_modulus() && std::abs(centred) > kSlight * std::abs(first_value_)) return true;
    if (target_.joint != 0 && !target_.data.complete()) {
      const double pair_sum =
          std::max(std::abs(dot(first_, target_.data.partner_sums(first_))), sum * sum) / 2;
      if (std::abs(target_.joint) * pair_sum * pair_sum > kSlight * std::abs(first_value_))
        return true;
    }
    return far_inside() &&
           std::ranges::all_of(first_, [&](double x) { return std::abs(x) < space_.radius(); });
  }

  /// The part of a wide interval on which the loss is still close to a parabola. On the whole of it
  /// the search may end with one huge entry, which is a local maximum of a robust loss.
  [[nodiscard]] search::Space trusted_space() const {
    // A loss holds x_i x_j to about sqrt(b1) / b3, which is a few times its straight range.
    const double end = std::sqrt(16 * target_.straight_range);
    const double low = std::max(space_.low(), -end), high = std::min(space_.high(), end);
    const bool narrower =
        space_.interval && high > low && high - low < (space_.high() - space_.low()) / 2;
    return narrower ? search::Space{{low, high}, true, space_.size, space_.costs} : space_;
  }

  /// Skips a repeat of an earlier state; and on an interval, one that would climb to its maximum.
  void keep_apart(Vector x, std::vector<Vector>& kept) const {
    const double near = space_.interval && !space_.size ? 0.05 * 0.05 * dot(x, x) : 0;
    const bool symmetric = std::ranges::all_of(space_.values, [&](double v) {
      return space_.nearest(-v) == -v && space_.cost(0, v) == space_.cost(0, -v);
    });
    for (const Vector& other : kept) {
      const double overlap = symmetric ? std::abs(dot(x, other)) : dot(x, other);
      if (dot(x, x) + dot(other, other) - 2 * overlap <= near) return;
    }
    kept.push_back(std::move(x));
  }

  Vector random_state(const search::Space& space) {
    Vector x = first_;
    for (int i = 0; i < n_; ++i) {
      if (space.size) {
        std::swap(x[i], x[random_.below(i + 1)]);
      } else {
        x[i] = space.nearest(space.low() + random_.uniform() * (space.high() - space.low()));
      }
    }
    return x;
  }

  /// Climbs from x, and keeps the end if its true value is the best so far.
  void polish(Vector x) {
    const bool first = best_.value == search::Range().low;
    if (!space_.interval) {
      auto moves = std::make_shared<Moves>(target_, space_, x);
      moves->local_search();
      unanimous_ = false;
      if (first || moves->value() > best_.value + n_ * moves->tolerance()) {
        best_.value = moves->value();
        best_.moves = std::move(moves);
      }
      return;
    }
    const double value = spectral_ascent(target_, space_, x);
    unanimous_ = unanimous_ && (first || std::abs(value - best_.value) <= 1e-8 * std::abs(value));
    const bool sound = !target_.overrates(x, value, space_.radius());
    if (first || std::pair(sound, value) > std::pair(sound_, best_.value)) {
      sound_ = sound;
      best_.value = value;
      best_.x = std::move(x);
    }
  }

  const PseudoLikelihood& target_;
  const Searcher& searcher_;
  const search::Space& space_;
  Monitor& monitor_;
  int n_;
  Random random_;
  Maximum best_;
  Vector restarts_;
  Vector first_;  // the first surrogate's maximum
  double first_value_;
  bool unanimous_ = true;  // whether every climb on an interval has reached one value
  bool sound_ = false;     // whether the joint term is fair to the best of them
};

Maximum scored(const PseudoLikelihood& target, const search::Space& space,
               const search::Result& found) {
  Maximum result = {target, found.x, 0, found.status, rivals(found)};
  if (!space.interval) result.moves = std::make_shared<Moves>(target, space, result.x);
  result.value = result.moves
                     ? result.moves->value()
                     : target.value_and_gradient(result.x).value - space.total_cost(result.x);
  return result;
}

Maximum maximum_of(const PseudoLikelihood& target, Searcher searcher, bool value) {
  const search::Space& space = searcher.space;
  const double bits = space.interval
                          ? search::Range().high
                          : target.data.n() * std::log2(std::max<double>(space.values.size(), 2));
  const bool proof = searcher.options.exact;
  search::Result found;
  {
    const Surrogate surrogate(target, space);  // its tables are large, so they go early
    if (proof && !surrogate.exact && bits > kMostBits) {
      throw std::invalid_argument(
          "method='exact' must try every state for this loss, null and space, and there are more "
          "than 8,388,608; use the heuristic, or least squares "
          "with alpha=0");
    }
    searcher.options.exact = proof && surrogate.exact;
    // What follows the search needs some of the time.
    found = searcher.run(surrogate.objective, surrogate.exact ? 0.9 : 0.5, target.data.monitor());
    if (surrogate.exact && !value) return {target, found.x, 0, found.status, rivals(found)};
    if (surrogate.exact) return scored(target, space, found);
  }
  if (!proof && bits > kQuickBits) return Refinement(target, searcher, std::move(found)).run();
  found.x = enumerate_maximum(target, space);
  found.status = Status::optimal;
  return scored(target, space, found);
}

}  // namespace

Searcher Searcher::also_from(Vector x, bool only_near) const {
  Searcher copy = *this;
  copy.starts.push_back(std::move(x));
  if (only_near) copy.options.restarts = 0;
  return copy;
}

search::Result Searcher::run(search::Objective objective, double share, Monitor& monitor) const {
  const int n = objective.couplings.matrix.n;
  Vector field(objective.field.begin(), objective.field.end()), rows;
  if (tie_breaker != 0 && !options.exact) {
    Random random(0);
    field.resize(n);
    for (double& entry : field) entry += tie_breaker * (2 * random.uniform() - 1);
    objective.field = field;
  }
  for (const Vector& start : starts) {
    for (const double entry : start) rows.push_back(space.nearest(entry));
  }
  search::Options own = options;
  own.starts = rows;
  own.time_limit = std::max(share * (options.time_limit - monitor.elapsed_seconds()), 1e-6);
  Monitor part(monitor, own.time_limit);
  search::Result found = search::maximize(objective, own, part);
  found.restart_states.erase(found.restart_states.begin(),
                             found.restart_states.begin() + std::ssize(rows));
  found.restart_values.erase(found.restart_values.begin(),
                             found.restart_values.begin() + std::ssize(starts));
  return found;
}

Maximum find_maximum(PseudoLikelihood target, const Searcher& searcher, bool value) {
  const double radius = searcher.space.radius();
  if (searcher.space.interval) target.choose_degrees(searcher.space);
  Maximum found = maximum_of(target, searcher, value);
  if (!target.overrates(found.x, found.value, radius)) return found;
  return maximum_of(target.with_secant(radius), searcher, value);
}

}  // namespace pmle::fitting
