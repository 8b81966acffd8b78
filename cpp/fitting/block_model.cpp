#include "fitting/blocks.hpp"
#include "fitting/families.hpp"

namespace pmle::fitting {
namespace {

/// The leading eigenvectors of the regularised, normalised modularity matrix, side by side.
/// Each is also divided by the degrees' profile, as in SCORE, which evens out a group's entries.
Vector spectral_orderings(const PseudoLikelihood& graph, const Vector& degrees, double sign,
                          const Eigensolver& solver) {
  constexpr int kRowsForMoreStarts = 1500;
  const int n = graph.data.n();
  const double volume = total(degrees), mean = volume / n;
  const Vector weights = inverse_roots(generated(n, [&](auto i) { return degrees[i] + mean; }));
  const Product times = product(graph);
  const auto modularity = [&](Vector x) {
    x = multiplied(std::move(x), weights);
    const double share = dot(degrees, x) / volume;
    x = times(std::move(x));
    for (int i = 0; i < n; ++i) x[i] = sign * weights[i] * (x[i] - degrees[i] * share);
    return x;
  };
  Random random(0);
  const int count = n <= kRowsForMoreStarts ? std::min(3, n - 1) : 1;
  Vector orderings;
  for (const Eigenpair& pair :
       solver(modularity, normal_vector(n, random), {.tolerance = 3e-3, .count = count}))
    orderings.insert(orderings.end(), pair.vector.begin(), pair.vector.end());
  // Where there are more than two groups, the best split can lie between two eigenvectors.
  for (std::ptrdiff_t first = 0, found = std::ssize(orderings); first < found; first += n) {
    for (std::ptrdiff_t second = 0; second < first; second += n) {
      for (const double side : {1, -1}) {
        for (int i = 0; i < n; ++i)
          orderings.push_back(orderings[first + i] + side * orderings[second + i]);
      }
    }
  }
  for (std::ptrdiff_t k = 0, plain = std::ssize(orderings); k < plain; ++k)
    orderings.push_back(orderings[k] / (weights[k % n] * std::max(degrees[k % n], 1e-3 * mean)));
  return orderings;
}

}  // namespace

const char* block_obstacle(const Observations& data, const FitRequest& request) {
  const search::Space& space = request.searcher.space;
  const Null null = request.settings.null;
  if (!data.complete()) return "a matrix with no missing entry";
  if (!space.one_modulus() || space.values.size() != 2) return "the space {-1, 1}";
  if (null != Null::open && null != Null::mean && null != Null::degree)
    return R"(the null "auto", "mean" or "degree")";
  if (request.settings.ridge || request.searcher.options.exact)
    return "the default alpha and method";
  return nullptr;
}

Fitted fit_block_model(const PseudoLikelihood& data, FitRequest request) {
  // A Poisson likelihood would sooner isolate one huge weight than find the groups.
  const Bounded entries =
      capped(data, request.entries).value_or(Bounded{data, request.entries.peak});
  const PseudoLikelihood residuals = standardised(entries, Null::mean).target;
  const PseudoLikelihood graph = {residuals.data.with_centre(0), residuals.loss};
  const Vector degrees = row_sums(graph);
  // Weights count as the number of edges that would vary as much, so their unit does not matter.
  const double volume = total(degrees);
  const double unit = total(row_moments(graph).squares) / volume * graph.loss->width;
  const double modulus = request.searcher.space.high();
  Searcher signs = {{}, request.searcher.options, std::move(request.searcher.starts)};
  for (Vector& start : signs.starts) start = multiplied(std::move(start), 1 / modulus);

  const auto fit_around = [&](Null null) {
    Settings settings = request.settings;
    settings.family = Family::blocks;
    settings.null = null;
    const int n = graph.data.n();
    const Vector theta = null == Null::degree ? multiplied(degrees, n / volume) : Vector(n, 1.0);
    return with_best_sign(settings.groups, [&](double sign) {
      const Vector orderings = signs.options.restarts == 0
                                   ? Vector()
                                   : spectral_orderings(graph, degrees, sign, request.eigensolver);
      BlockFit found = fit_blocks(graph.data, {theta, unit, sign}, signs, orderings);
      return Fitted{residuals.scaled(sign),
                    settings,
                    multiplied(std::move(found.x), modulus),
                    found.value,
                    found.status,
                    multiplied(std::move(found.restarts), modulus),
                    std::move(found.margins),
                    found.affinities};
    });
  };
  if (request.settings.null != Null::open) return fit_around(request.settings.null);
  const auto modularity = [&] {
    return PseudoLikelihood{graph.data, graph.loss, LowRank().plus(degrees, 1 / volume)};
  };
  auto even = fit_if_even(residuals, modularity, request.settings.groups,
                          [&] { return fit_around(Null::mean); });
  return even ? std::move(*even) : fit_around(Null::degree);
}

}  // namespace pmle::fitting
