#include "parisi/mixture.hpp"

#include <numeric>

namespace pmle::parisi {

Mixture::Mixture(const Rows& rows, double inverse_temperature)
    : moments_(rows.same_factors() ? kSquareMoment : kMoments) {
  for (const RowClass& each : rows.classes) {
    const auto found = std::ranges::find_if(groups_, [&](const Group& group) {
      const RowClass& other = group.first;
      return other.root == each.root && other.weight == each.weight &&
             other.curvature == each.curvature && other.space == each.space;
    });
    Group& group =
        found != groups_.end() ? *found : groups_.emplace_back(each, inverse_temperature);
    group.members.push_back(&each);
    group.expectation.add_rows(each);
    least_modulus_ = std::min(least_modulus_, group.site.least_modulus());
  }
}

Jet& Mixture::evaluate(std::span<const Cell> cells, const Multipliers& multipliers,
                       const Resolution& resolution) {
  const Index count = std::ssize(cells);
  const Index size = index_of(moments_, count);
  const Index lam = Expectation::lam_index(count);
  const Index shift = Expectation::shift_index(count);
  jet_.value = 0;
  jet_.gradient.setZero(size);
  jet_.hessian.setZero(size, size);
  observables_ = {};
  // Each of our variables moves one of a group's own, by a factor.
  sources_.resize(lam);
  std::iota(sources_.begin(), sources_.end(), 0);
  sources_.insert(sources_.end(), {lam, shift, Expectation::kMu, Expectation::kMu, lam, shift});
  for (Group& group : groups_) {
    const RowClass& row = group.first;
    factors_.assign(lam, 1);
    factors_.insert(factors_.end(), {row.weight, row.weight, row.curvature,
                                     1 / (row.root * row.root), 1 / row.root, 1 / row.root});
    const Jet& own = group.expectation.evaluate(cells, group.mu(multipliers),
                                                row.weight * multipliers[kOverlapMoment],
                                                row.weight * multipliers[kMeanMoment], resolution);
    jet_.value += own.value;
    for (Index j = 0; j < size; ++j) {
      jet_.gradient[j] += factors_[j] * own.gradient[sources_[j]];
      const double* column = own.hessian.col(sources_[j]).data();
      double* sums = jet_.hessian.col(j).data();
      for (Index i = 0; i < lam; ++i) sums[i] += factors_[j] * column[i];
      for (Index i = lam; i < size; ++i) sums[i] += factors_[i] * factors_[j] * column[sources_[i]];
    }
    observables_ += group.expectation.observables();
  }
  return jet_;
}

std::vector<Diffusion::Part> Mixture::parts(std::span<const Cell> cells,
                                            const Multipliers& multipliers,
                                            const Resolution& resolution) {
  std::vector<Diffusion::Part> parts;
  for (Group& group : groups_) {
    const double mu = group.mu(multipliers);
    const double lam = group.first.weight * multipliers[kOverlapMoment];
    const double shift = group.first.weight * multipliers[kMeanMoment];
    parts.push_back(
        {group.site, group.expectation.starting_fields(cells, mu, lam, shift, resolution), mu});
  }
  return parts;
}

void Mixture::release() {
  for (Group& group : groups_) group.expectation.release();
}

Index Mixture::stored() const {
  Index most = 0;
  for (const Group& group : groups_) most = std::max(most, group.expectation.stored());
  return most;
}

double Mixture::terminal_value(double mu) const {
  double sum = 0;
  for (const Group& group : groups_) {
    for (const RowClass* each : group.members)
      sum += each->share * group.site.respond(each->field, mu).value;
  }
  return sum;
}

}  // namespace pmle::parisi
