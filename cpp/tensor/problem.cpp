#include "tensor/problem.hpp"

#include <cmath>
#include <iterator>

namespace pmle::tensor {
namespace {

/// How many of the source's weights, counted with repeats, can enter one score.
double terms_in_score(const Weights& source, bool complemented) {
  const int p = source.subsets.p();
  const int order = source.subsets.order();
  if (!complemented) return choose_up_to(source.k, order);
  double terms = 0;
  for (int t = 0; t <= order; ++t)
    terms += choose(p - source.k, t) * choose_up_to(p - t, order - t);
  return terms;
}

}  // namespace

Problem::Problem(const Weights& source, double floor)
    : complemented_(2 * source.k > source.subsets.p()),
      k_(complemented_ ? source.subsets.p() - source.k : source.k),
      subsets_(source.subsets.p(), std::min(source.subsets.order(), k_)),
      weights_(subsets_.size()) {
  const double* values = source.values.data();
  const Index size = source.subsets.size();
  double lowest = 0;
  double highest = 0;
#pragma omp simd reduction(min : lowest) reduction(max : highest)
  for (Index i = 0; i < size; ++i) {
    lowest = lowest < values[i] ? lowest : values[i];
    highest = highest > values[i] ? highest : values[i];
  }
  lowest_ = std::max(lowest, floor);
  ceiling_ = highest * choose_up_to(source.k, source.subsets.order());

  // The scale is a power of two, in two factors because it may be beyond the range of one.
  int exponent = 0;
  std::frexp(std::max(highest, -lowest_) * terms_in_score(source, complemented_), &exponent);
  const int bits = 61 - exponent;
  const double first_factor = std::ldexp(1.0, bits / 2);
  const double second_factor = std::ldexp(1.0, bits - bits / 2);
  unit_ = source.height / first_factor / second_factor;
  const auto integer = [=](Index i) {
    return static_cast<Index>(std::max(values[i], floor) * first_factor * second_factor);
  };

  Index* weights = weights_.data();
  if (complemented_) {
    // With x = 1 - z, the product of x over T is the sum over U in T of (-1)^|U| prod_U z.
    source.subsets.for_each([&](SetView set, Index from) {
      const Index weight = integer(from);
      subsets_.for_each_within(set,
                               [&](Index to, int t) { weights[to] += t % 2 ? -weight : weight; });
    });
  } else {
    for (Index i = 0; i < size; ++i) weights[i] = integer(i);
  }
  for (int t = 0; t <= order(); ++t) {
    const auto layer = subsets_.layer(weights_, t);
    Index largest = layer[0];
    for (const Index weight : layer) largest = std::max(largest, weight);
    for (Index& weight : layer) weight -= largest;
    shift_ += largest * subsets_.binomial(k_, t);
  }
}

Index Problem::score(SetView choice) const {
  Index sum = 0;
  subsets_.for_each_within(choice, [&](Index index, int) { sum += weights_[index]; });
  return sum;
}

double Problem::value(Index score) const { return static_cast<double>(score + shift_) * unit_; }

Set Problem::translate(SetView set) const {
  if (!complemented_) return {set.begin(), set.end()};
  const Set all = consecutive(0, p());
  Set rest;
  std::set_difference(all.begin(), all.end(), set.begin(), set.end(), std::back_inserter(rest));
  return rest;
}

std::vector<Index> Problem::gains(SetView members) const {
  const auto singles = subsets_.layer(weights_, 1);
  std::vector<Index> gains(singles.begin(), singles.end());
  for (std::size_t i = 0; i < members.size(); ++i)
    update_gains(members.first(i), members[i], 1, gains);
  return gains;
}

void Problem::update_gains(SetView members, int vertex, int sign, std::span<Index> gains) const {
  const Index* weights = weights_.data();
  for (int size = 1; size < order(); ++size) {
    for_each_face(members, vertex, size, [&](SetView face) {
      subsets_.for_each_extension(face, 0, p(),
                                  [=](int v, Index index) { gains[v] += sign * weights[index]; });
    });
  }
}

double Problem::floor_for(double total, double margin) const {
  return 2 * (std::min(total, 0.0) - margin - ceiling_);
}

bool Problem::is_coarse_for(double floor) const {
  constexpr double kWorthwhileGain = 16;
  return floor < 0 && lowest_ < kWorthwhileGain * floor;
}

}  // namespace pmle::tensor
