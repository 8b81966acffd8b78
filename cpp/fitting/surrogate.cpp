#include "fitting/surrogate.hpp"

#include <cmath>
#include <numeric>

#include "operator/numeric.hpp"

namespace pmle::fitting {

Surrogate::Surrogate(const PseudoLikelihood& target, const search::Space& space,
                     std::span<const double> around, bool precise) {
  constexpr int kMostDoubleRows = 1000;
  const Observations& data = target.data;
  objective.space = space;
  objective.ridge = target.ridge;
  // The search sums x_i x_j over all pairs. Near an estimate, the joint term's tangent is better.
  PseudoLikelihood pairs = target;
  if (data.complete() || around.empty()) {
    objective.pair_square = target.joint * std::pow(data.pairs() / data.all_pairs(), 2);
  } else {
    pairs.null.offset -= target.joint * dot(around, data.partner_sums(around)) * target.root_n();
  }
  exact = (data.complete() || target.joint == 0) && (space.one_modulus() || target.centring == 0);
  // At a fixed norm, the centring term is a ridge and a multiple of (sum_{i<j} x_i x_j)^2.
  const double n = data.n();
  const double norm = space.one_modulus() ? n * std::pow(space.radius(), 2) : dot(around, around);
  double relief = 0;  // of the quartic term, which stands for the term's slope in the norm
  if (norm > 0 && target.centring != 0) {
    objective.ridge += 2 * target.centring * norm;
    objective.pair_square -= 2 * target.centring / ((n - 1) * (n - 2));
    if (!space.one_modulus())
      relief =
          target.centring * std::pow(std::reduce(around.begin(), around.end()), 2) / (n * norm);
  }

  if (const auto& squares = target.loss->squares) {
    objective.couplings = pairs.couplings(1 / target.root_n());
    if (!space.one_modulus()) objective.set_observed_quartic(squares->curvature / (2 * n));
    objective.quartic -= relief;
    return;
  }
  const Parabola parabola(space, std::sqrt(3.0) * dot(around, around) / data.n());
  precise = precise || data.n() <= kMostDoubleRows || data.matrix().sparse();
  tabulate(pairs, parabola, precise);
  objective.quartic -= relief;
  exact = exact && precise && parabola.through_all;
}

void Surrogate::tabulate(const PseudoLikelihood& target, const Parabola& parabola, bool precise) {
  const Observations& data = target.data;
  const auto fill = [&](Chunk& chunk) { target.stored_parabolas(chunk, parabola); };
  // One row shows the size of the entries, so that single precision has the range for them.
  Vector sizes, bends;
  data.visit_row(0, precise ? 0 : 1, [&](Chunk& chunk) {
    fill(chunk);
    for (const double entry : chunk.span(Chunk::kLinear)) {
      if (entry != 0) sizes.push_back(std::abs(entry));
    }
    bends.insert(bends.end(), chunk[Chunk::kSquare], chunk[Chunk::kSquare] + chunk.size);
  });
  const double unit = sizes.empty() ? 1 : quantile(sizes, 0.5);
  const double square_unit =
      precise ? 1 : unit / std::max(-parabola.nodes.front(), parabola.nodes.back());

  std::vector<std::pair<Chunk::Array, double>> arrays = {{Chunk::kLinear, 1 / unit}};
  // Where the parabolas are only approximate anyway, the mean of a long row's curvatures serves for
  // all of them, which halves the search's work.
  constexpr double kEvenRow = 0.05;
  const bool even =
      !precise && !parabola.through_all && data.complete() &&
      dot(bends, bends) < std::pow(kEvenRow * std::reduce(bends.begin(), bends.end()), 2);
  if (parabola.nodes.size() > 2 && !even) arrays.emplace_back(Chunk::kSquare, 1 / square_unit);
  Vector totals(data.n());
  tables_ = data.tabulate(arrays, precise ? Element::f64 : Element::f32, [&](Chunk& chunk) {
    fill(chunk);
    if (even) totals[chunk.runs[0].row] += chunk.total(chunk[Chunk::kSquare]);
  });
  objective.quartic = std::reduce(totals.begin(), totals.end()) / data.pairs();

  objective.couplings = {tables_[0].view, unit, {}, false, true};
  if (tables_.size() > 1) objective.quartics = {tables_[1].view, square_unit, {}, false, true};
  if (!data.implicit()) return;
  const Parabola::Weights implicit = target.implicit_parabola(parabola);
  objective.couplings.null = target.null.scaled(1 / target.root_n());
  objective.couplings.null.offset -= implicit.linear;
  objective.quartic = implicit.square;
}

}  // namespace pmle::fitting
