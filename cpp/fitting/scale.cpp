#include "fitting/scale.hpp"

#include <cmath>
#include <deque>
#include <numeric>

#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

using search::Status;

class ScaleFit {
 public:
  ScaleFit(const PseudoLikelihood& unit, const Searcher& searcher)
      : unit_(unit),
        searcher_(searcher),
        space_(searcher.space),
        monitor_(unit.data.monitor()),
        weights_(unit.loss->squares.value_or(LeastSquares())),
        couplings_(make_operator(unit.couplings(1 / unit.root_n()), "the matrix")) {}

  Maximum run(std::span<const double> eigenvector) {
    constexpr double kRoughEffort = 0.1;
    const double strength = 2 / (space_.radius() > 0 ? std::pow(space_.radius(), 2) : 1);
    if (searcher_.options.exact)
      return along_envelope(searcher_, strength, std::numeric_limits<int>::max());
    if (space_.one_modulus()) return from_guesses(searcher_, strength, eigenvector);
    // Here the strength takes many searches to settle, so the effort is spent once it has.
    Searcher rough = searcher_;
    rough.options.effort *= kRoughEffort;
    Maximum first = from_guesses(rough, strength, eigenvector);
    if (monitor_.out_of_time()) return first;
    Maximum last = alternate(searcher_.also_from(first.x), line(first.x).peak().value_or(strength));
    converge(last, search::Range().low);
    return last;
  }

 private:
  /// The objective of one x, without the ridge, is slope s - bend s^2 / 2.
  struct Line {
    double slope = 0, bend = 0;

    /// Nothing if x explains nothing.
    [[nodiscard]] std::optional<double> peak() const {
      return slope > 0 ? std::optional(slope / bend) : std::nullopt;
    }
  };

  [[nodiscard]] bool joint() const { return unit_.joint != 0 || unit_.centring != 0; }

  [[nodiscard]] PseudoLikelihood at(double strength) const {
    PseudoLikelihood target = unit_.scaled(strength);
    target.joint *= strength * strength;
    target.centring *= strength * strength;
    return target;
  }

  [[nodiscard]] Line line(const Vector& x) const {
    const Observations& data = unit_.data;
    const Vector squares = squared(x);
    const double all = space_.one_modulus() ? squares[0] * squares[0] * data.pairs()
                                            : dot(squares, data.partner_sums(squares)) / 2;
    const Sums sums = unit_.sums_at(x).first;
    const double whole = weights_.curvature * all / data.n();
    const double ridge = unit_.ridge * std::pow(sums.powers[0], 2) / data.n();
    const double bend = whole + ridge - 2 * unit_.mean_terms(sums);
    if (bend <= 1e-12 * whole) return {};
    return {dot(x, couplings_->times(x, data.threads(), monitor_)) / 2, bend};
  }

  /// Unless x is free of it, the strength decides how sparse or uneven x is, and one first guess is
  /// not enough.
  [[nodiscard]] Maximum from_guesses(const Searcher& searcher, double strength,
                                     std::span<const double> eigenvector) const {
    constexpr int kEnvelopeRows = 64, kEnvelopeSearches = 16;
    std::vector<Maximum> ends;
    ends.push_back(alternate(searcher, strength));
    const bool free = space_.one_modulus() && !joint();
    if (unit_.data.n() <= kEnvelopeRows && !free && unit_.ridge == 0 && !monitor_.out_of_time()) {
      ends.push_back(along_envelope(searcher, strength, kEnvelopeSearches));
    }
    if (!eigenvector.empty() && !monitor_.out_of_time()) {
      Vector start = rounded(eigenvector);
      if (const auto guess = line(start).peak())
        ends.push_back(alternate(searcher.also_from(std::move(start)), *guess));
    }
    double rival = search::Range().low;
    for (std::size_t k = 0; k < ends.size() && ends.size() > 1 && unit_.ridge == 0; ++k) {
      const Line found = line(ends[k].x);
      rival = std::max(rival, found.slope * found.peak().value_or(0) / 2);
    }
    for (Maximum& end : ends) converge(end, rival);
    return best_of(std::move(ends));
  }

  /// Searches at a strength, regresses the strength on the estimate, and repeats. Each step gains.
  [[nodiscard]] Maximum alternate(const Searcher& searcher, double strength) const {
    constexpr int kMostSearches = 5;
    constexpr double kSameScale = 1.25;  // a smaller change is followed by local moves alone
    Maximum found = find_maximum(at(strength), searcher, false);
    for (int round = 0; round < kMostSearches && !monitor_.out_of_time(); ++round) {
      const double mean = std::reduce(found.x.begin(), found.x.end()) / unit_.data.n();
      const bool balanced = std::abs(mean) < 0.3 * space_.high();
      if (space_.one_modulus() && (balanced || !joint()) && unit_.ridge == 0) break;
      // An estimate that explains nothing, such as x = 0, means that the strength was too high.
      const double previous = std::exchange(strength, line(found.x).peak().value_or(strength / 4));
      if (std::max(strength / previous, previous / strength) < kSameScale) break;
      found = find_maximum(at(strength), searcher.also_from(found.x), false);
    }
    return found;
  }

  /// Regresses the strength and makes local moves, in turn, until neither changes anything.
  /// It gives up if the value creeps up too slowly to reach the `rival`.
  void converge(Maximum& end, double rival) const {
    constexpr int kMostRounds = 50;
    constexpr double kPatience = 16;  // rounds at the present rate of gain, which only falls
    for (int round = 0; round < kMostRounds; ++round) {
      if (const auto strength = line(end.x).peak()) end.target = at(*strength);
      end.moves.reset();
      end.moves = std::make_shared<Moves>(end.target, space_, end.x);
      const bool moved = end.moves->local_search();
      const double previous = std::exchange(end.value, end.moves->value());
      end.x = end.moves->x();
      if (!moved || (round > 0 && end.value + kPatience * (end.value - previous) < rival)) break;
    }
    if (end.status == Status::optimal) end.status = Status::heuristic;
  }

  /// The best x and strength together, from at most so many searches. Exact ones prove it.
  ///
  /// The objective over the strength is the upper envelope of lines, one for each x. Searching
  /// where two known lines cross either finds a new one or shows that there is none between.
  [[nodiscard]] Maximum along_envelope(Searcher searcher, double strength, int most) const {
    std::vector<Maximum> ends;
    double top = search::Range().low;
    const auto search_at = [&](double here) {
      Maximum& end = ends.emplace_back(find_maximum(at(here), searcher, false));
      searcher.starts.push_back(end.x);
      const Line found = line(end.x);
      end.target = at(found.peak().value_or(here));
      end.moves = std::make_shared<Moves>(end.target, space_, end.x);
      // An x that explains nothing gains only round-off, which a huge strength magnifies.
      end.value = found.peak() ? end.moves->value() : std::min(end.moves->value(), 0.0);
      top = std::max(top, end.value);
      return found;
    };
    std::deque<std::pair<Line, Line>> gaps = {
        {search_at(1e-6 * strength), search_at(1e6 * strength)}};
    for (; !gaps.empty() && std::ssize(ends) < most; gaps.pop_front()) {
      const auto [weak, strong] = gaps.front();
      if (weak.slope <= strong.slope || weak.bend <= strong.bend * (1 + 1e-9)) continue;
      // Lines in this gap have a smaller slope than `weak`, and more bend than `strong`.
      if (weak.slope * weak.slope <= 2 * strong.bend * top) continue;
      const double crossing = 2 * (weak.slope - strong.slope) / (weak.bend - strong.bend);
      const Line middle = search_at(crossing);
      const double excess = middle.slope - weak.slope - crossing * (middle.bend - weak.bend) / 2;
      if (excess <= 1e-9 * std::abs(weak.slope) || ends.back().status == Status::time_limit)
        continue;
      gaps.emplace_back(middle, strong);
      gaps.emplace_back(weak, middle);
    }
    return best_of(std::move(ends));
  }

  /// Of many ways to scale a vector and round it to the space, the one that explains most.
  [[nodiscard]] Vector rounded(std::span<const double> vector) const {
    constexpr int kStretches = 24;
    const int n = unit_.data.n();
    const double peak = std::ranges::max(vector, {}, [](double entry) { return std::abs(entry); });
    const double middle = (space_.low() + space_.high()) / 2;
    const double origin = space_.low() > 0 || space_.high() < 0 ? middle : 0;
    Vector best(n, space_.nearest(0));
    double best_fit = 0;
    for (const double sign : {1, -1}) {
      Vector direction(vector.begin(), vector.end()), last;
      for (double& entry : direction) entry *= sign / peak;
      if (space_.size) keep_leading(direction, middle);
      for (int k = 0; k < kStretches; ++k) {
        const double stretch = 0.5 * std::pow(100.0, k / (kStretches - 1.0)) * space_.radius();
        Vector x(n);
        for (int i = 0; i < n; ++i) x[i] = space_.nearest(origin + stretch * direction[i]);
        if (x == last) continue;
        const Line found = line(last = x);
        if (!found.peak() || found.slope * found.slope / found.bend <= best_fit) continue;
        best_fit = found.slope * found.slope / found.bend;
        best = std::move(x);
      }
      if (middle == 0) break;
    }
    return best;
  }

  /// Zeroes all but as many entries as the size allows: those that lean most towards `middle`.
  void keep_leading(Vector& direction, double middle) const {
    std::vector<int> order(direction.size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + space_.size.value_or(0);
    std::ranges::nth_element(order, end, std::greater(), [&](int i) {
      return middle == 0 ? std::abs(direction[i]) : direction[i] * middle;
    });
    std::for_each(end, order.end(), [&](int i) { direction[i] = 0; });
  }

  const PseudoLikelihood& unit_;
  const Searcher& searcher_;
  const search::Space& space_;
  Monitor& monitor_;
  LeastSquares weights_;
  std::unique_ptr<Operator> couplings_;
};

}  // namespace

Maximum fit_scale(const PseudoLikelihood& unit, const Searcher& searcher,
                  std::span<const double> eigenvector) {
  return ScaleFit(unit, searcher).run(eigenvector);
}

}  // namespace pmle::fitting
