#include "bindings/likelihood.hpp"
#include "clustering/cluster.hpp"
#include "fitting/scores.hpp"
#include "inference/spike.hpp"

namespace pmle::bindings {
namespace {

/// Python's `Request`, whose arrays it holds on to.
class GroupRequest {
 public:
  explicit GroupRequest(const py::object& source)
      : known_(source.attr("known").cast<Array<std::int32_t>>()),
        start_(source.attr("start").cast<Array<std::int32_t>>()) {
    request_ = {.groups = source.attr("k").cast<std::optional<int>>(),
                .most_groups = source.attr("most_groups").cast<int>(),
                .pattern = kPatterns(source.attr("pattern")),
                .known = view(known_),
                .start = view(start_),
                .kept = source.attr("kept").cast<double>(),
                .most_rounds = source.attr("most_rounds").cast<int>(),
                .effort = source.attr("effort").cast<double>(),
                .seed = source.attr("seed").cast<std::uint64_t>(),
                .threads = source.attr("threads").cast<int>()};
  }

  [[nodiscard]] const clustering::Request& get() const { return request_; }

 private:
  Array<std::int32_t> known_, start_;
  clustering::Request request_;
};

py::tuple groups_record(clustering::Groups found) {
  return py::make_tuple(moved_to_array(std::move(found.probabilities)).reshape({-1, found.k}),
                        to_array(found.affinities).reshape({-1, found.k}), found.evidence,
                        found.rounds, found.converged);
}

py::tuple cluster_graph(const py::object& storage, bool zeros, const py::object& source,
                        const py::object& progress) {
  Arguments arguments;
  const MatrixView& matrix = arguments.storage(storage);
  const GroupRequest request(source);
  return groups_record(run_released(progress, {}, [&](Monitor& monitor) {
    return clustering::cluster_graph(matrix, zeros, request.get(), monitor);
  }));
}

/// The first three arguments of cluster_matrix.
py::tuple even_scores(const py::object& source, bool by_degree, const py::object& progress) {
  const BoundLikelihood likelihood(source);
  const auto [scores, weights] = likelihood.run(progress, [&](const auto& target) {
    const fitting::CentredScores centred = centred_scores(target);
    return std::pair(centred.scores, scales_and_loadings(centred, by_degree));
  });
  return py::make_tuple(likelihood.record(scores, py::str("squares")), to_array(weights.first),
                        to_array(weights.second));
}

py::tuple cluster_matrix(const py::object& scores, const Array<double>& scales,
                         const Array<double>& loadings, const py::object& source,
                         const py::object& progress) {
  const GroupRequest held(source);
  const clustering::Request& request = held.get();
  return groups_record(BoundLikelihood(scores).run(progress, [&](fitting::PseudoLikelihood kept) {
    if (request.kept < 1)
      kept = tabulated(kept, 1, fitting::PairMask{request.seed, 0, request.kept, request.kept});
    return clustering::cluster_matrix(kept.couplings(), {view(scales), view(loadings)}, request,
                                      kept.data.monitor());
  }));
}

/// On the scores times `factor`, whose eigenvalue is believed up to the strength `most`.
py::tuple signal_posterior(const py::object& source, double factor, double most,
                           const Array<double>& atoms, const Array<double>& weights,
                           const Array<double>& start, int most_rounds, std::uint64_t seed,
                           const py::object& progress) {
  inference::SignalPosterior found = BoundLikelihood(source).run(progress, [&](const auto& target) {
    const fitting::PseudoLikelihood scores = score_matrix(target).scaled(factor);
    Random random(seed);
    const Eigenpair top = top_eigenpair(scores, scipy_eigenpairs, {1e-3}, random);
    return inference::signal_posterior(
        *make_operator(scores.couplings(), "the matrix"), view(atoms), view(weights),
        {top.vector, std::min(spike_strength(top.value), most)}, view(start), most_rounds,
        target.data.threads(), target.data.monitor());
  });
  return py::make_tuple(moved_to_array(std::move(found.means)),
                        moved_to_array(std::move(found.variances)), found.free_energy, found.rounds,
                        found.converged);
}

}  // namespace

void bind_clustering(py::module_& module) {
  module.def("cluster_graph", &cluster_graph);
  module.def("cluster_matrix", &cluster_matrix);
  module.def("signal_posterior", &signal_posterior);
  module.def("even_scores", &even_scores);
}

}  // namespace pmle::bindings
