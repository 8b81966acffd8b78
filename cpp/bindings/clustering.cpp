#include "bindings/arguments.hpp"
#include "clustering/cluster.hpp"
#include "clustering/spike.hpp"

namespace pmle::bindings {
namespace {

/// Python's `Request`, whose arrays it holds on to.
class GroupRequest {
 public:
  explicit GroupRequest(const py::object& source)
      : known_(source.attr("known").cast<Array<std::int32_t>>()),
        start_(source.attr("start").cast<Array<std::int32_t>>()) {
    using clustering::Pattern;
    const auto pattern = source.attr("pattern").cast<std::string>();
    request_ = {.groups = source.attr("k").cast<std::optional<int>>(),
                .most_groups = source.attr("most_groups").cast<int>(),
                .pattern = pattern == "attract" ? Pattern::attract
                           : pattern == "repel" ? Pattern::repel
                                                : Pattern::either,
                .known = view(known_),
                .start = view(start_),
                .kept = source.attr("kept").cast<double>(),
                .most_rounds = source.attr("most_rounds").cast<int>(),
                .effort = source.attr("effort").cast<double>(),
                .seed = source.attr("seed").cast<std::uint64_t>(),
                .threads = source.attr("threads").cast<int>()};
  }

  template <class Work>
  py::tuple run(const py::object& progress, const Work& work) const {
    clustering::Groups found =
        run_released(progress, {}, [&](Monitor& monitor) { return work(request_, monitor); });
    return py::make_tuple(moved_to_array(std::move(found.probabilities)).reshape({-1, found.k}),
                          to_array(found.affinities).reshape({-1, found.k}), found.evidence,
                          found.rounds, found.converged);
  }

 private:
  Array<std::int32_t> known_, start_;
  clustering::Request request_;
};

py::tuple cluster_graph(const py::object& storage, bool zeros, const py::object& source,
                        const py::object& progress) {
  Arguments arguments;
  const MatrixView& matrix = arguments.storage(storage);
  return GroupRequest(source).run(progress, [&](const auto& request, Monitor& monitor) {
    return clustering::cluster_graph(matrix, zeros, request, monitor);
  });
}

py::tuple cluster_matrix(const py::object& scores, const Array<double>& scales,
                         const Array<double>& loadings, const py::object& source,
                         const py::object& progress) {
  Arguments arguments;
  const Couplings couplings = arguments.couplings(scores);
  return GroupRequest(source).run(progress, [&](const auto& request, Monitor& monitor) {
    return clustering::cluster_matrix(couplings, {view(scales), view(loadings)}, request, monitor);
  });
}

using Spike = std::pair<Array<double>, double>;

py::tuple signal_posterior(const py::object& scores, const Array<double>& atoms,
                           const Array<double>& weights, const Spike& spike,
                           const Array<double>& start, int most_rounds, int threads,
                           const py::object& progress) {
  Arguments arguments;
  const Couplings couplings = arguments.couplings(scores);
  clustering::SignalPosterior found = run_released(progress, {}, [&](Monitor& monitor) {
    return clustering::signal_posterior(*make_operator(couplings, "the matrix"), view(atoms),
                                        view(weights), {view(spike.first), spike.second},
                                        view(start), most_rounds, threads, monitor);
  });
  return py::make_tuple(moved_to_array(std::move(found.means)),
                        moved_to_array(std::move(found.variances)), found.free_energy, found.rounds,
                        found.converged);
}

py::tuple expected_accuracy(const py::object& scores, const std::vector<Spike>& eigenvectors,
                            const Array<double>& x, const std::vector<double>& points,
                            const std::vector<double>& borders, bool centred,
                            const Array<double>& gains, int threads, const py::object& progress) {
  Arguments arguments;
  const Couplings couplings = arguments.couplings(scores);
  std::vector<clustering::Spike> spikes;
  spikes.reserve(eigenvectors.size());
  for (const auto& [vector, strength] : eigenvectors) spikes.push_back({view(vector), strength});
  const auto found = run_released(progress, {}, [&](Monitor& monitor) {
    return clustering::expected_accuracy(*make_operator(couplings, "the matrix"), spikes, view(x),
                                         points, borders, centred, view(gains), threads, monitor);
  });
  return py::make_tuple(found.strength, found.cosine, found.variance, found.wandering, found.blur,
                        found.error);
}

}  // namespace

void bind_clustering(py::module_& module) {
  module.def("cluster_graph", &cluster_graph);
  module.def("cluster_matrix", &cluster_matrix);
  module.def("signal_posterior", &signal_posterior);
  module.def("expected_accuracy", &expected_accuracy);
}

}  // namespace pmle::bindings
