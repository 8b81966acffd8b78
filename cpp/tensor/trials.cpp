#include "tensor/trials.hpp"

#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "common/parallel.hpp"
#include "common/random.hpp"
#include "tensor/posterior.hpp"
#include "tensor/search.hpp"

namespace pmle::tensor {
namespace {

/// Draws weights. A set that accounts for the share q of x^(x)d has a weight of variance q, with
/// the mean sqrt(power) q inside the support. By symmetry the first k vertices can be the support.
class Sampler {
 public:
  explicit Sampler(const Trials& trials)
      : seed_(trials.seed),
        shares_(entry_shares(trials.k, trials.d)),
        weights_(trials.p, trials.k, trials.d),
        planted_(consecutive(0, trials.k)) {}

  [[nodiscard]] const Set& planted() const { return planted_; }
  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }

  void draw_noise(Index trial, Monitor& monitor) {
    monitor.poll();
    Random random(seed_, trial);
    const Subsets& subsets = weights_.subsets;
    for (int t = 1; t <= subsets.order(); ++t) {
      const double deviation = std::sqrt(shares_[t]);
      const auto layer = subsets.layer(weights_.values, t);
      for_each_stretch(subsets.count(t), monitor, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) layer[i] = deviation * random.normal();
      });
    }
    planted_noise_.clear();
    subsets.for_each_within(planted_,
                            [&](Index i, int) { planted_noise_.push_back(weights_.values[i]); });
  }

  const Weights& with_signal(double power) {
    auto noise = planted_noise_.begin();
    weights_.subsets.for_each_within(planted_, [&](Index i, int t) {
      weights_.values[i] = *noise++ + std::sqrt(power) * shares_[t];
    });
    return weights_;
  }

 private:
  std::uint64_t seed_;
  std::vector<double> shares_;
  Weights weights_;
  Set planted_;
  std::vector<double> planted_noise_;
};

/// The support of the k largest marginals, and what Top_s makes of the posterior mean.
struct Rounding {
  Set support;
  bool is_support;  // whether Top_s is x^(x)d on that support
  double overlap;   // of Top_s with the posterior mean
};

struct Contender {
  double chance;
  double share;
};

/// The mean chance of the likeliest contenders whose shares make up 1, by selection.
double mean_of_likeliest(std::span<Contender> contenders) {
  double room = 1;
  double sum = 0;
  while (contenders.size() > 1) {
    const auto likelier = contenders.first(contenders.size() / 2);
    std::ranges::nth_element(contenders, likelier.end(), std::greater(), &Contender::chance);
    double shares = 0;
    double chances = 0;
    for (const auto& [chance, share] : likelier) {
      shares += share;
      chances += share * chance;
    }
    if (shares >= room) {
      contenders = likelier;
    } else {
      room -= shares;
      sum += chances;
      contenders = contenders.subspan(likelier.size());
    }
  }
  return sum + contenders[0].chance * std::min(contenders[0].share, room);
}

Rounding round_to_top(const Weights& weights, const std::vector<double>& inclusion,
                      const std::vector<double>& shares) {
  const Subsets& subsets = weights.subsets;
  const auto marginals = subsets.layer(inclusion, 1);
  Set ranking = consecutive(0, subsets.p());
  std::nth_element(ranking.begin(), ranking.begin() + weights.k, ranking.end(),
                   [&](int one, int other) { return marginals[one] > marginals[other]; });
  Rounding top{sorted(SetView(ranking).first(weights.k)), false, 0};
  double least = 1;
  subsets.for_each_within(top.support, [&](Index i, int t) {
    least = std::min(least, inclusion[i]);
    top.overlap += shares[t] * inclusion[i];
  });
  // No set with a vertex outside the support is likelier than that vertex.
  top.is_support = weights.k == subsets.p() || marginals[ranking[weights.k]] < least;
  if (top.is_support) return top;

  std::vector<Contender> contenders;
  for (int t = 1; t <= subsets.order(); ++t) {
    for (const double chance : subsets.layer(inclusion, t)) {
      if (chance >= least) contenders.push_back({chance, shares[t]});
    }
  }
  top.overlap = mean_of_likeliest(contenders);
  return top;
}

void write_losses(Sampler& sampler, double power, std::optional<Enumerator>& enumerator,
                  Monitor& monitor, std::span<double> losses) {
  const Weights& weights = sampler.with_signal(power);
  const Problem problem(weights, monitor);
  const double rate = mass_rate(problem, std::sqrt(power));
  Incumbent incumbent(problem, problem.translate(sampler.planted()));
  if (!Enumerator::accepts(rate, incumbent.score())) search(problem, incumbent, {}, monitor);
  const Index reference = incumbent.score();
  if (!enumerator) enumerator.emplace(problem);
  ChoiceLaw law = enumerator->law(problem, rate, reference, 1, monitor);

  const double mean_score = std::transform_reduce(law.inclusion.begin(), law.inclusion.end(),
                                                  problem.weights().data(), 0.0);
  const double entropy = law.log_sum - rate * (mean_score - static_cast<double>(reference));

  const std::vector<double> inclusion =
      support_inclusion(weights, problem, std::move(law.inclusion), monitor);
  double squared_norm = 0;
  for (int t = 1; t <= weights.subsets.order(); ++t) {
    const auto layer = weights.subsets.layer(inclusion, t);
    squared_norm +=
        sampler.shares()[t] * std::transform_reduce(layer.begin(), layer.end(), layer.begin(), 0.0);
  }
  const Rounding top = round_to_top(weights, inclusion, sampler.shares());
  const Index top_score = problem.score(problem.translate(top.support));
  const double top_chance =
      top.is_support ? std::exp(rate * static_cast<double>(top_score - reference) - law.log_sum)
                     : 0;

  // The largest marginals nearly always mark the likeliest support, which saves a search.
  Set likeliest = top.support;
  if (std::exp(rate * static_cast<double>(top_score - reference) - law.log_sum) <
      law.largest * (1 - 1e-9)) {
    incumbent.offer(problem.translate(top.support));
    search(problem, incumbent, {}, monitor);
    likeliest = problem.translate(incumbent.choice());
  }
  double found = 0;
  for (const int vertex : likeliest) found += weights.subsets.layer(inclusion, 1)[vertex];

  const std::array<double, kLosses> values = {1 - law.largest,
                                              1 - squared_norm,
                                              2 - 2 * top.overlap,
                                              1 - top_chance,
                                              law.largest < 1 ? entropy : 0,
                                              found / weights.k};
  // Rounding can leave a loss of 0 just below it.
  std::transform(values.begin(), values.end(), losses.begin(),
                 [](double v) { return std::max(v, 0.0); });
}

/// The signal raises the planted support more than any other, so once it wins it wins from then on.
void write_errors(Sampler& sampler, const Trials& trials, double patience, Monitor& monitor,
                  std::span<double> errors) {
  Set rival = sampler.planted();
  for (std::size_t i = 0; i < trials.powers.size(); ++i) {
    const Weights& weights = sampler.with_signal(trials.powers[i]);
    if (weights.total(rival) <= weights.total(sampler.planted())) {
      const Problem problem(weights, monitor);
      Incumbent incumbent(problem, problem.translate(sampler.planted()));
      search(problem, incumbent, {.patience = patience, .stop_when_beaten = true}, monitor);
      rival = problem.translate(incumbent.choice());
      if (rival == sampler.planted()) return;
    }
    errors[i] = 1;
  }
}

/// Calls body(sampler, worker, patience, monitor, output) for each trial, with its noise drawn.
template <class Body>
std::vector<double> run_trials(const Trials& trials, int losses, Monitor& monitor,
                               const Body& body) {
  constexpr double kPilotSeconds = 0.5;  // a job is judged on this much of it
  constexpr double kLastRefusal = 5;     // seconds, after which no work is thrown away
  constexpr double kShortBatch = 0.01;   // seconds
  const Index width = losses * std::ssize(trials.powers);
  const auto count = static_cast<double>(trials.count);
  const double rounds = std::ceil(count / trials.threads);
  std::vector<double> output(trials.count * width);
  std::vector<std::unique_ptr<Sampler>> samplers(trials.threads);
  std::atomic<Index> done = 0;
  std::atomic<double> refusal = 0;
  const Index batch = std::clamp<Index>(trials.count / (64 * Index{trials.threads}), 1, 32);
  parallel_for(
      (trials.count + batch - 1) / batch, trials.threads, monitor, [&](Index task, int worker) {
        // A trial's own progress is of no interest, but it must hear when the whole job ends.
        Monitor inner([&](double) {
          monitor.poll();
          if (refusal > 0) throw TooLong(refusal);
          return true;
        });
        if (!samplers[worker]) samplers[worker] = std::make_unique<Sampler>(trials);
        const Index end = std::min((task + 1) * batch, trials.count);
        Index counted = task * batch;
        for (Index i = counted; i < end; ++i) {
          const bool early = monitor.elapsed_seconds() < kLastRefusal;
          samplers[worker]->draw_noise(trials.first + i, inner);
          try {
            body(*samplers[worker], worker, early ? trials.patience / rounds : Monitor::kNoLimit,
                 inner, std::span(output).subspan(i * width, width));
          } catch (const TooLong& one_trial) {
            if (refusal == 0) refusal = one_trial.seconds * rounds;
            throw TooLong(refusal);
          }
          // Threads that shared their counts after each tiny trial would slow each other down.
          if (i + 1 < end && inner.elapsed_seconds() < kShortBatch) continue;
          const Index fresh = i + 1 - std::exchange(counted, i + 1);
          const double share = static_cast<double>(done += fresh) / count;
          monitor.set_progress(share);
          const double spent = monitor.elapsed_seconds();
          const bool judged = share == 1 || (spent > kPilotSeconds && done >= trials.threads);
          if (early && judged && spent / share > trials.patience) {
            refusal = spent / share;
            throw TooLong(refusal);
          }
        }
      });
  return output;
}

}  // namespace

std::vector<double> posterior_losses(const Trials& trials, Monitor& monitor) {
  std::vector<std::optional<Enumerator>> enumerators(trials.threads);
  return run_trials(
      trials, kLosses, monitor,
      [&](Sampler& sampler, int worker, double, Monitor& inner, std::span<double> losses) {
        for (std::size_t i = 0; i < trials.powers.size(); ++i) {
          write_losses(sampler, trials.powers[i], enumerators[worker], inner,
                       losses.subspan(i * kLosses, kLosses));
        }
      });
}

std::vector<double> mle_errors(const Trials& trials, Monitor& monitor) {
  return run_trials(
      trials, 1, monitor,
      [&](Sampler& sampler, int, double patience, Monitor& inner, std::span<double> errors) {
        write_errors(sampler, trials, patience, inner, errors);
      });
}

}  // namespace pmle::tensor
