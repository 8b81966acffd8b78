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

template <class Weight>
void Problem::fill_shifted(int t, Index least, Index largest, Monitor& monitor,
                           const Weight& weight) {
  Index* layer = subsets_.layer(weights_, t).data();
  for_each_stretch(subsets_.count(t), monitor, [=](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) layer[i] = weight(i) - largest;
  });
  shift_ += largest * subsets_.binomial(k_, t);
  lightest_ = least - largest;
}

Problem::Problem(const Weights& source, Monitor& monitor, double floor)
    : complemented_(2 * source.k > source.subsets.p()),
      k_(complemented_ ? source.subsets.p() - source.k : source.k),
      subsets_(source.subsets.p(), std::min(source.subsets.order(), k_)),
      weights_(subsets_.size()) {
  std::array<Range, kMaxOrder + 1> ranges{};
  double highest = 0;
  for (int t = 1; t <= source.subsets.order(); ++t) {
    const Range range = range_of(source.subsets.layer(source.values, t), monitor);
    ranges[t] = range;
    highest = std::max(highest, range.highest);
    lowest_ = std::min(lowest_, std::max(range.lowest, floor));
  }
  ceiling_ = highest * choose_up_to(source.k, source.subsets.order());

  // The scale is a power of two, in two factors because it may be beyond the range of one.
  int exponent = 0;
  std::frexp(std::max(highest, -lowest_) * terms_in_score(source, complemented_), &exponent);
  const int bits = 61 - exponent;
  const double first_factor = std::ldexp(1.0, bits / 2);
  const double second_factor = std::ldexp(1.0, bits - bits / 2);
  unit_ = source.height / first_factor / second_factor;
  const auto integer = [=](double value) {
    return static_cast<Index>(std::max(value, floor) * first_factor * second_factor);
  };

  if (!complemented_) {
    for (int t = 1; t <= order(); ++t) {
      const auto values = source.subsets.layer(source.values, t);
      fill_shifted(t, integer(ranges[t].lowest), integer(ranges[t].highest), monitor,
                   [=](Index i) { return integer(values[i]); });
    }
    return;
  }
  // With x = 1 - z, the product of x over T is the sum over U in T of (-1)^|U| prod_U z.
  std::vector<Index> run(p());
  for (int t = 1; t <= source.subsets.order(); ++t) {
    const auto values = source.subsets.layer(source.values, t);
    source.subsets.for_each_run(t, monitor, [&](SetView rest, Index first, int length) {
      if (length == 0) return;
      std::ranges::transform(values.subspan(first, length), run.begin(), integer);
      const Index total = std::accumulate(run.begin(), run.begin() + length, Index{0});
      subsets_.for_each_within(rest,
                               [&](Index to, int size) { weights_[to] += parity(size) * total; });
      subsets_.for_each_run_within(rest, [&](Index to, int size) {
        for (int v = 0; v < length; ++v) weights_[to + v] += parity(size) * run[v];
      });
    });
  }
  for (int t = 0; t <= order(); ++t) {
    const auto layer = subsets_.layer(weights_, t);
    const auto [least, largest] = std::ranges::minmax(layer);
    fill_shifted(t, least, largest, monitor, [=](Index i) { return layer[i]; });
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
