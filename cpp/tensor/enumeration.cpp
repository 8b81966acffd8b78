#include "tensor/enumeration.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "tensor/accumulator.hpp"

namespace pmle::tensor {
namespace {

/// Adds up fixed chunks in their order, however many threads sum them.
template <class T>
ChoiceLaw sum_in_chunks(const Problem& problem, const Job& job, const Storage<T>& terms,
                        std::vector<std::unique_ptr<Accumulator<T>>>& accumulators, int threads,
                        Monitor& monitor) {
  const Index choices = job.ranks.count(problem.k());
  // A chunk must be worth the clearing and adding of its table.
  const Index chunk = std::max<Index>(4'000'000, 64 * job.layout.total());
  const Index chunks = (choices + chunk - 1) / chunk;
  const Index per_thread = std::clamp<Index>(2'000'000 / job.layout.total(), 1, 16);
  const Index wave = threads == 1 ? 1 : std::min(chunks, threads * per_thread);
  if (std::ssize(accumulators) < wave) accumulators.resize(wave);

  ChoiceLaw law;
  Storage<double> masses(job.layout.total());
  double sum = 0;
  for (Index first = 0; first < chunks; first += wave) {
    const Index count = std::min(wave, chunks - first);
    parallel_for(count, threads, monitor, [&](Index i, int) {
      if (!accumulators[i]) {
        accumulators[i] =
            std::make_unique<Accumulator<T>>(job.layout, problem.p(), problem.k(), problem.order());
      }
      accumulators[i]->run(job, terms, (first + i) * chunk, (first + i + 1) * chunk);
    });
    for (Index i = 0; i < count; ++i) {
      for_each_stretch(job.layout.total(), monitor, [&](Index begin, Index end) {
        const double* part = accumulators[i]->masses().data();
        for (Index j = begin; j < end; ++j) masses[j] += part[j];
      });
      sum += accumulators[i]->sum();
      law.largest = std::max(law.largest, accumulators[i]->largest());
    }
    monitor.set_progress(static_cast<double>(first + count) / static_cast<double>(chunks));
  }
  law.inclusion.reserve(problem.subsets().size());
  for_each_stretch(problem.subsets().size(), monitor,
                   [&](Index, Index end) { law.inclusion.resize(end, 1.0); });
  for_each_stretch(job.layout.total(), monitor, [&](Index begin, Index end) {
    Eigen::Map<Table<double>> part(&masses[begin], end - begin);
    part = (part / sum).min(1.0);
  });
  job.layout.for_each_run(problem.subsets(), monitor, [&](Index packed, Index padded, int length) {
    std::copy_n(masses.data() + padded, length, law.inclusion.data() + packed);
  });
  law.largest /= sum;
  law.log_sum = std::log(sum);
  return law;
}

}  // namespace

struct Enumerator::Buffers {
  PaddedLayout layout;
  Subsets ranks;
  std::vector<std::unique_ptr<Accumulator<double>>> product_accumulators;
  std::vector<std::unique_ptr<Accumulator<Index>>> score_accumulators;
};

Enumerator::Enumerator(const Problem& shape)
    : buffers_(new Buffers{{shape.p(), shape.order()}, {shape.p(), shape.k()}, {}, {}}) {}

Enumerator::~Enumerator() = default;

bool Enumerator::accepts(double rate, Index reference) {
  // No factor exceeds 1, so products cannot overflow. Those that underflow must not matter.
  constexpr double kLogOfSmallestProduct = -700;
  return rate * static_cast<double>(reference) > kLogOfSmallestProduct + kNegligibleLogMass;
}

ChoiceLaw Enumerator::law(const Problem& problem, double rate, Index reference, int threads,
                          Monitor& monitor) {
  if (problem.k() == 0) return {.inclusion = {1.0}, .log_sum = 0, .largest = 1};
  const Job job{buffers_->layout, buffers_->ranks, rate, reference, monitor};
  const auto padded = [&]<class T>(const Storage<T>& packed) {
    Storage<T> terms(job.layout.total());
    job.layout.for_each_run(problem.subsets(), monitor, [&](Index from, Index to, int length) {
      std::copy_n(packed.data() + from, length, terms.data() + to);
    });
    return terms;
  };
  if (!accepts(rate, reference)) {
    return sum_in_chunks(problem, job, padded(problem.weights()), buffers_->score_accumulators,
                         threads, monitor);
  }
  const Storage<double> terms = [&] {
    Storage<double> factors(problem.subsets().size());
    for_each_stretch(problem.subsets().size(), monitor, [&](Index begin, Index end) {
      Eigen::Map<Table<double>> part(&factors[begin], end - begin);
      part = Eigen::Map<const Table<Index>>(&problem.weights()[begin], end - begin).cast<double>();
      part = (rate * part).exp();
    });
    return padded(factors);
  }();
  ChoiceLaw law =
      sum_in_chunks(problem, job, terms, buffers_->product_accumulators, threads, monitor);
  law.log_sum -= rate * static_cast<double>(reference);
  return law;
}

}  // namespace pmle::tensor
