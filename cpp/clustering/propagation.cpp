#include "clustering/propagation.hpp"

#include "clustering/ranges.hpp"

namespace pmle::clustering {

/// The model in single precision.
struct Propagation::Weights {
  explicit Weights(const BlockModel& model)
      : level(model.level.cast<float>()),
        slope(model.slope.cast<float>()),
        affinity(model.affinity.cast<float>()),
        factor(model.factor.cast<float>()),
        diagonal(affinity.diagonal()),
        within(model.within.cast<float>()),
        across(model.across.cast<float>()) {
    if (factor.size() > 0) excess = diagonal - factor.square();
  }

  Eigen::ArrayXf level, slope;
  Eigen::MatrixXf affinity;
  Eigen::ArrayXf factor, diagonal, excess, within, across;
};

/// The update of some slices by one thread. K is the number of groups, or 0 for any.
template <int K, bool Kinds>
class Propagation::Run {
 public:
  Run(Propagation& all, const Weights& weights, const Labels& known, const Eigen::ArrayXf& shares,
      int first_old, Expectations* sums, Aligned<Lanes>& scratch)
      : all_(all),
        graph_(*all.graph_),
        weights_(weights),
        known_(known),
        shares_(shares),
        first_old_(first_old),
        sums_(sums),
        scratch_(scratch) {}

  /// Returns the sum of theta psi over the slices.
  Eigen::VectorXd update(int first, int last) {
    const int k = groups();
    const std::size_t kept = std::size_t{1} * k * (kVectors + Expectations::kSums + 2 * k + 2) + 3;
    // Degrees fall along a run.
    scratch_.resize(std::max(scratch_.size(), kept + k * static_cast<std::size_t>(length(first))));
    Lanes* next = scratch_.data();
    const auto take = [&](int count) { return std::exchange(next, next + count); };
    for (Lanes** vector : {&psi_, &old_, &prior_, &exposure_, &field_, &product_})
      *vector = take(k);
    theta_sums_ = take(k);
    diagonal_sums_ = take(k);
    totals_ = take(3);
    node_sums_ = take(k * Expectations::kSums);
    edge_sums_ = take(k * k);
    exposure_sums_ = take(k * k);
    incoming_ = next;
    std::fill(theta_sums_, sums_ != nullptr ? next : diagonal_sums_, Lanes::Zero());

    for (int slice = first; slice < last; ++slice) {
      receive(slice);
      finish_nodes(slice);
      send(slice);
    }
    if (sums_ != nullptr) report();
    Eigen::VectorXd theta(k);
    for (int r = 0; r < k; ++r) theta[r] = theta_sums_[r].sum();
    return theta;
  }

 private:
  static constexpr int kVectors = 6;
  static constexpr int kFactorsPerLog = 8;
  static constexpr float kLeastLog = -25;  // keeps products of marginals from being subnormal

  [[nodiscard]] int groups() const { return K > 0 ? K : all_.k_; }
  [[nodiscard]] int length(int slice) const {
    return static_cast<int>(graph_.starts[slice + 1] - graph_.starts[slice]);
  }
  [[nodiscard]] static auto lanes(const Eigen::ArrayXf& values, int slice) {
    return Lanes::Map(&values[Eigen::Index{kLanes} * slice]);
  }
  /// A node of an earlier batch has been updated in this sweep.
  [[nodiscard]] const float* marginal(int slot) const {
    return (slot < first_old_ ? updated_ : marginals_) + std::ptrdiff_t{slot} * groups();
  }

  /// What one lane of edges does to the affinities: they become across W + extra diag(W). An edge
  /// that only pads its slice has the factor 1.
  struct EdgeKinds {
    Lanes across, extra, padding;
    bool plain;
  };

  [[nodiscard, gnu::always_inline]] EdgeKinds kinds_at(int slice, int e) const {
    EdgeKinds edge;
    const auto degrees = lanes(graph_.degrees, slice);
    edge.across = (degrees - static_cast<float>(e)).max(0.0F).min(1.0F);
    edge.padding = 1 - edge.across;
    edge.plain = !Kinds && static_cast<float>(e) < degrees[kLanes - 1];
    if constexpr (Kinds) {
      const std::uint8_t* kinds = &graph_.kinds[kLanes * (graph_.starts[slice] + e)];
      Lanes within, across;
      for (int lane = 0; lane < kLanes; ++lane) {
        within[lane] = weights_.within[kinds[lane]];
        across[lane] = weights_.across[kinds[lane]];
      }
      edge.extra = edge.across * (within - across);
      edge.across *= across;
    }
    return edge;
  }

  /// out = scale W in.
  [[gnu::always_inline]] void multiply(const Lanes* __restrict in, const Lanes& scale,
                                       Lanes* __restrict out) const {
    const int k = groups();
    if (K == 0 && weights_.factor.size() > 0) {
      const float *factor = weights_.factor.data(), *excess = weights_.excess.data();
      Lanes total = Lanes::Zero();
      for (int s = 0; s < k; ++s) total += factor[s] * in[s];
      for (int r = 0; r < k; ++r) out[r] = scale * (factor[r] * total + excess[r] * in[r]);
      return;
    }
    const float* affinity = weights_.affinity.data();
    const auto rows = [&]<int Count>(int top) {
      Lanes sums[Count];
      for (int r = 0; r < Count; ++r) sums[r] = affinity[top + r] * in[0];
      for (int s = 1; s < k; ++s) {
#pragma GCC unroll 8
        for (int r = 0; r < Count; ++r) sums[r] += affinity[s * k + top + r] * in[s];
      }
      for (int r = 0; r < Count; ++r) out[top + r] = scale * sums[r];
    };
    int top = 0;
    for (; top + 4 <= k; top += 4) rows.template operator()<4>(top);
    for (; top < k; ++top) rows.template operator()<1>(top);
  }

  /// The factor that an edge makes of a message, which is `scale` times `in`.
  [[gnu::always_inline]] void pass(const Lanes* __restrict in, const Lanes& scale,
                                   const EdgeKinds& edge, Lanes* __restrict out) const {
    multiply(in, scale * edge.across, out);
    if (edge.plain) return;
    for (int r = 0; r < groups(); ++r) {
      out[r] += edge.padding;
      if constexpr (Kinds) out[r] += weights_.diagonal[r] * edge.extra * scale * in[r];
    }
  }

  [[gnu::always_inline]] void transpose_into(const float* row, int lane, Lanes* out) const {
    for (int r = 0; r < groups(); ++r) out[r][lane] = row[r];
  }

  /// Leaves the cavity messages in place of the slice's factors, their factors in `incoming_`, and
  /// the logarithm of the product of those in `psi_`.
  void receive(int slice) {
    constexpr int kAhead = 3 * kLanes;
    const int k = groups(), count = length(slice);
    const std::int32_t* neighbours = &graph_.neighbours[kLanes * graph_.starts[slice]];
    const std::int32_t* end = &graph_.neighbours.back() + 1 - kLanes;
    Lanes* __restrict incoming = incoming_;
    Lanes* __restrict cavity = &all_.factors_[k * graph_.starts[slice]];
    if (all_.fresh_) std::fill_n(cavity, std::size_t{1} * k * count, Lanes::Ones());
    // A neighbour in the same batch is read before it has used the latest factor.
    for (auto edge = graph_.inner_starts[slice]; edge < graph_.inner_starts[slice + 1]; ++edge) {
      const unsigned place = graph_.inner[edge];
      for (int r = 0; r < k; ++r)
        std::swap(cavity[place / kLanes * k + r][place % kLanes], all_.delayed_[edge * k + r]);
    }
    // All the scalar stores come first, so that no vector load waits for them.
    for (int e = 0; e < count; ++e, neighbours += kLanes) {
      const std::int32_t* ahead = end - neighbours > kAhead ? neighbours + kAhead : end;
      for (int lane = 0; lane < kLanes; ++lane) {
        const float* coming = marginal(ahead[lane]);
        for (int r = 0; r < k; r += kLanes) __builtin_prefetch(coming + r);
        if (k > 4 || k == 3) __builtin_prefetch(coming + k - 1);
        transpose_into(marginal(neighbours[lane]), lane, incoming + e * k);
      }
    }
    for (int lane = 0; lane < kLanes; ++lane)
      transpose_into(marginal(kLanes * slice + lane), lane, old_);

    Lanes* __restrict logs = psi_, * __restrict product = product_;
    for (int r = 0; r < k; ++r) logs[r].setZero();
    for (int e = 0; e < count; ++e, cavity += k, incoming += k) {
      Lanes total = Lanes::Zero();
      for (int r = 0; r < k; ++r) total += cavity[r] = incoming[r] / cavity[r];
      const Lanes scale = total.inverse();
      pass(cavity, scale, kinds_at(slice, e), incoming);
      if (sums_ != nullptr) {
        for (int r = 0; r < k; ++r) cavity[r] *= scale;
      }
      if (e % kFactorsPerLog == 0) {
        for (int r = 0; r < k; ++r) product[r] = incoming[r];
      } else {
        for (int r = 0; r < k; ++r) product[r] *= incoming[r];
      }
      if (e % kFactorsPerLog == kFactorsPerLog - 1 || e == count - 1) {
        for (int r = 0; r < k; ++r) logs[r] += product[r].log();
      }
    }
  }

  /// Turns logarithms into probabilities, and returns the logarithm's largest and what was summed.
  std::pair<Lanes, Lanes> normalise(Lanes* values) const {
    Lanes top = values[0], total = Lanes::Zero();
    for (int r = 1; r < groups(); ++r) top = top.max(values[r]);
    for (int r = 0; r < groups(); ++r) total += values[r] = (values[r] - top).max(kLeastLog).exp();
    const Lanes scale = total.inverse();
    for (int r = 0; r < groups(); ++r) values[r] *= scale;
    return {top, total};
  }

  /// The edges that each node would send to each group by chance, at its observed pairs.
  void expose(int slice) {
    const int k = groups();
    const Lanes theta = lanes(graph_.theta, slice);
    for (int r = 0; r < k; ++r) exposure_[r] = theta * old_[r];
    for (int lane = 0; !graph_.missing.empty() && lane < kLanes; ++lane) {
      const int slot = kLanes * slice + lane;
      for (auto gap = graph_.missing_starts[slot]; gap < graph_.missing_starts[slot + 1]; ++gap) {
        const int other = graph_.missing[gap];
        for (int r = 0; r < k; ++r) exposure_[r][lane] += graph_.theta[other] * marginal(other)[r];
      }
    }
    const Lanes share = theta / (shares_.sum() + 1e-30F);
    for (int r = 0; r < k; ++r) exposure_[r] = share * (shares_[r] - exposure_[r]);
  }

  void finish_nodes(int slice) {
    const int k = groups();
    const Lanes feature = lanes(all_.features_, slice);
    expose(slice);
    multiply(exposure_, Lanes::Ones(), field_);
    Lanes chance = Lanes::Zero();
    for (int r = 0; r < k; ++r) chance += exposure_[r];
    for (int r = 0; r < k; ++r) {
      field_[r] -= chance;
      prior_[r] = weights_.level[r] + weights_.slope[r] * feature;
      psi_[r] += prior_[r] - field_[r];
    }
    for (int lane = 0; !known_.empty() && lane < kLanes; ++lane) {
      const int group = known_[kLanes * slice + lane];
      for (int r = 0; group >= 0 && r < k; ++r) {
        if (r != group) psi_[r][lane] = -1e30F;
      }
    }
    const auto [top, total] = normalise(psi_);
    float* rows = &all_.updated_(Eigen::Index{kLanes} * slice, 0);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int r = 0; r < k; ++r) rows[lane * k + r] = psi_[r][lane];
    }
    for (int r = 0; r < k; ++r) theta_sums_[r] += lanes(graph_.theta, slice) * psi_[r];
    if (sums_ == nullptr) return;

    const Lanes degree = lanes(graph_.degrees, slice), there = degree.min(1.0F);
    const auto [prior_top, prior_total] = normalise(prior_);
    Lanes likelihood = top - prior_top + (total / prior_total).log();
    for (int r = 0; r < k; ++r) {
      const Lanes psi = there * psi_[r], prior = there * prior_[r];
      Lanes* sums = node_sums_ + r * Expectations::kSums;
      sums[Expectations::kPsi] += psi;
      sums[Expectations::kPsiSquare] += psi * psi;
      sums[Expectations::kPsiDegree] += psi * degree;
      sums[Expectations::kPsiDegreeSquare] += psi * degree * degree;
      sums[Expectations::kPi] += prior;
      sums[Expectations::kSlope] += (psi - prior) * feature;
      sums[Expectations::kCurvature] += prior * feature * feature;
      likelihood += psi * field_[r] / 2;
      totals_[1] += (psi - there * old_[r]).abs();
      totals_[2] += (psi - prior).abs();
      for (int s = 0; s < k; ++s) exposure_sums_[r * k + s] += psi * exposure_[s];
    }
    totals_[0] += there * likelihood;
  }

  /// Writes the factors that the neighbours will apply. On the way, psi_r a_s W_rs / factor_r is
  /// the chance that an edge joins groups r and s.
  void send(int slice) {
    const int k = groups(), count = length(slice);
    Lanes* __restrict factors = &all_.factors_[k * graph_.starts[slice]];
    Lanes* __restrict own = incoming_;
    const Lanes* __restrict psi = psi_;
    for (int place = 0; place < count * k; place += k) {
      for (int r = 0; r < k; ++r) own[place + r] = psi[r] / own[place + r];
    }
    if (sums_ != nullptr) count_edges(slice, factors);
    Lanes product = Lanes::Ones();
    for (int e = 0; e < count; ++e, factors += k, own += k) {
      const EdgeKinds edge = kinds_at(slice, e);
      Lanes total = own[0];
      for (int r = 1; r < k; ++r) total += own[r];
      pass(own, total.inverse(), edge, factors);
      if (sums_ == nullptr) continue;
      product *= total;  // which is 1 over the edge's own partition function
      if (e % kFactorsPerLog == kFactorsPerLog - 1 || e == count - 1)
        totals_[0] += std::exchange(product, Lanes::Ones()).log() / 2;
    }
  }

  void count_edges(int slice, Lanes* __restrict cavity) {
    const int k = groups(), count = length(slice);
    const Lanes* __restrict own = incoming_;
    for (int e = 0; e < count; ++e) {
      const EdgeKinds edge = kinds_at(slice, e);
      if (edge.plain) continue;
      Lanes inside = Lanes::Zero();
      for (int r = 0; r < k; ++r) {
        if constexpr (Kinds) {
          const Lanes both = own[e * k + r] * cavity[e * k + r];
          diagonal_sums_[r] += edge.extra * both;
          inside += weights_.diagonal[r] * (edge.across + edge.extra) * both;
        }
        cavity[e * k + r] *= edge.across;
      }
      for (int lane = 0; Kinds && lane < kLanes; ++lane)
        sums_->inside[graph_.kinds[kLanes * (graph_.starts[slice] + e) + lane]] += inside[lane];
    }
    const auto tile = [&]<int Rows, int Columns>(int top, int left) {
      Lanes sums[Rows][Columns];
      for (int r = 0; r < Rows; ++r)
        std::copy_n(edge_sums_ + (top + r) * k + left, Columns, sums[r]);
      for (int place = 0; place < count * k; place += k) {
#pragma GCC unroll 4
        for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
          for (int s = 0; s < Columns; ++s)
            sums[r][s] += own[place + top + r] * cavity[place + left + s];
        }
      }
      for (int r = 0; r < Rows; ++r)
        std::copy_n(sums[r], Columns, edge_sums_ + (top + r) * k + left);
    };
    const auto band = [&]<int Rows>(int top) {
      int left = 0;
      for (; left + 4 <= k; left += 4) tile.template operator()<Rows, 4>(top, left);
      for (; left < k; ++left) tile.template operator()<Rows, 1>(top, left);
    };
    int top = 0;
    for (; top + 2 <= k; top += 2) band.template operator()<2>(top);
    if (top < k) band.template operator()<1>(top);
  }

  void report() {
    const int k = groups();
    for (int r = 0; r < k; ++r) {
      edge_sums_[r * k + r] += diagonal_sums_[r];
      for (int s = 0; s < k; ++s) {
        sums_->edges(r, s) = weights_.affinity(r, s) * edge_sums_[r * k + s].sum();
        sums_->exposure(r, s) = exposure_sums_[r * k + s].sum();
      }
      for (int sum = 0; sum < Expectations::kSums; ++sum)
        sums_->nodes(r, sum) = node_sums_[r * Expectations::kSums + sum].sum();
    }
    sums_->log_likelihood = totals_[0].sum();
    sums_->change = totals_[1].sum();
    sums_->polarisation = totals_[2].sum();
  }

  Propagation& all_;
  const Graph& graph_;
  const Weights& weights_;
  const Labels& known_;
  const Eigen::ArrayXf& shares_;
  int first_old_;
  Expectations* sums_;
  Aligned<Lanes>& scratch_;
  const float *marginals_ = all_.marginals_.data(), *updated_ = all_.updated_.data();
  Lanes *psi_{}, *old_{}, *prior_{}, *exposure_{}, *field_{}, *product_{}, *incoming_{};
  Lanes *theta_sums_{}, *diagonal_sums_{}, *totals_{}, *node_sums_{}, *edge_sums_{};
  Lanes* exposure_sums_{};
};

Propagation::Propagation(const Graph& graph, const Labels& start, int k, int threads,
                         Monitor& monitor)
    : graph_(&graph),
      k_(k),
      threads_(threads),
      monitor_(&monitor),
      features_(graph.features()),
      marginals_(large_block(graph.slots(), k)),
      updated_(large_block(graph.slots(), k)),
      factors_(k * graph.starts.back()),
      delayed_(k * graph.inner.size(), 1),
      scratch_(threads),
      shares_(Eigen::MatrixXd::Zero(k, std::ssize(graph.runs) - 1)) {
  parallel_for(shares_.cols(), threads, monitor, [&](std::int64_t run, int) {
    for (int slot = kLanes * graph.runs[run]; slot < kLanes * graph.runs[run + 1]; ++slot) {
      for (int r = 0; r < k; ++r) {
        const float share = start[slot] < 0    ? 1.0F / static_cast<float>(k)
                            : start[slot] == r ? 1
                                               : 1e-10F;
        marginals_(slot, r) = share;
        shares_(r, run) += graph.theta[slot] * share;
      }
    }
  });
}

Expectations Propagation::sweep(const BlockModel& model, const Labels& known, bool expect) {
  const Graph& graph = *graph_;
  const Weights weights(model);
  Expectations total(k_, graph.kind_count());
  for (std::size_t batch = 0; batch + 1 < graph.batches.size(); ++batch) {
    const int first = graph.batches[batch], count = graph.batches[batch + 1] - first;
    const Eigen::ArrayXf shares = shares_.rowwise().sum().cast<float>();
    std::vector sums(expect ? count : 0, Expectations(k_, graph.kind_count()));
    parallel_for(count, threads_, *monitor_, [&](std::int64_t task, int worker) {
      const auto update = [&]<int K, bool Kinds>() {
        shares_.col(first + task) =
            Run<K, Kinds>(*this, weights, known, shares, kLanes * graph.runs[first],
                          expect ? &sums[task] : nullptr, scratch_[worker])
                .update(graph.runs[first + task], graph.runs[first + task + 1]);
      };
      if (!graph.kinds.empty()) return update.template operator()<0, true>();
      if (k_ == 2) return update.template operator()<2, false>();
      if (k_ == 3) return update.template operator()<3, false>();
      if (k_ == 4) return update.template operator()<4, false>();
      if (k_ == 5) return update.template operator()<5, false>();
      update.template operator()<0, false>();
    });
    for (const Expectations& part : sums) total += part;
  }
  marginals_.swap(updated_);
  fresh_ = false;
  return total;
}

FixedPoint propagate(const Graph& graph, const Labels& start, const Labels& known, int k,
                     Schedule schedule, int threads, Monitor& monitor) {
  constexpr int kTemperedSweeps = 20;
  BlockModel model(graph, k);
  Propagation messages(graph, start, k, threads, monitor);
  // With every node held at its start, a sweep counts the edges between the groups.
  const Expectations counts = messages.sweep(model, start, true);
  model.refit(counts, false);
  if (schedule.tempered) {
    BlockModel weak = model;
    weak.temper(counts);
    for (int sweep = 0; sweep < kTemperedSweeps; ++sweep) messages.sweep(weak, known, false);
  }
  FixedPoint found;
  Stopping stopping(schedule, graph.linked, monitor);
  for (bool stop = false; !stop;) {
    // The stored factors are still those of the old parameters, which would bias the expectations.
    messages.sweep(model, known, false);
    const Expectations sums = messages.sweep(model, known, true);
    found.rounds += 2;
    found.evidence = sums.log_likelihood - model.cost;
    stop = stopping.after(found.rounds, sums.change, sums.polarisation, found.evidence);
    found.affinities = model.affinity;
    model.refit(sums, found.rounds > 2);
  }
  found.converged = !stopping.gave_up();
  found.marginals = std::move(messages.marginals());
  for (int slot = 0; slot < graph.slots(); ++slot) {
    if (graph.node_at[slot] < 0) found.marginals.row(slot).setZero();
  }
  return found;
}

}  // namespace pmle::clustering
