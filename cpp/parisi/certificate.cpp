#include "parisi/certificate.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/constants.hpp"
#include "parisi/cuts.hpp"
#include "parisi/trust.hpp"

namespace pmle::parisi {
namespace {

/// The algorithmic value is sought to this share of the value's scale.
constexpr double kAlgorithmicPrecision = 3e-6;
/// That needs a less exact witness, and is not worth more than 100 MB.
constexpr Resolution kAlgorithmicResolution{.depth = 24, .most_numbers = 12'000'000};
/// Nor is it worth more than about a second.
constexpr double kAlgorithmicCost = 1.5e8;

/// A mesh for an m that may fall. It is graded at both ends in the noise's energy: m can diverge at
/// t = 0, where xi'' vanishes, as well as at S. The heights are those of `from`.
Point graded(const Covariance& xi, const Point& from, int cells) {
  Point point = from;
  point.path = {.shares = {}, .rises = {}, .loose = std::vector<bool>(cells), .monotone = false};
  double time = 0;
  double height = 0;
  for (int cell = 1; cell <= cells; ++cell) {
    const double u = static_cast<double>(cell) / cells;
    const double share = 1 - std::pow(1 - u, 4) * (1 + u * (4 + 10 * u));  // u^3 at the start
    const double end =
        cell == cells ? 1 : increasing_root(share * xi.energy(from.norm), 1, [&](double t) {
          return xi.energy(t * from.norm);
        });
    point.path.shares.push_back(end - time);
    if (cell > 1) {
      double middle = 0;
      double passed = from.path.shares[0];
      for (std::size_t i = 0; i < from.path.rises.size() && 2 * passed < time + end; ++i) {
        middle += from.path.rises[i];
        passed += from.path.shares[i + 1];
      }
      middle = std::max(middle, 0.0);
      point.path.rises.push_back(middle - std::exchange(height, middle));
    }
    time = end;
  }
  return point;
}

/// The noise's whole share of the functional is at most xi'(S) chi(0), and its share of the true
/// value is not negative. So that bounds the duality gap with no witness.
double noise_share_bound(const Covariance& xi, const Expansion& at) {
  const Path& path = at.point.path;
  double chi = at.observables.susceptibility;
  double height = 0;
  for (Index step = 0; step < step_count(at); ++step) {
    height += path.rises[step];
    chi += height * path.shares[step + 1] * at.point.norm;
  }
  return xi.at(1, at.point.norm) * chi;
}

/// The expansion after one more Newton step in the multipliers alone. A constraint that is missed
/// costs the functional its square, but costs the witness its first power.
Expansion constrained(Functional& functional, const Point& point, double depth) {
  Expansion at = functional.expand(point, depth);
  std::vector<Index> multipliers = at.inner;
  std::erase_if(multipliers, [](Index variable) { return variable >= Expansion::kFirstShare; });
  if (multipliers.empty()) return at;
  const Vector misses = at.gradient(multipliers);
  const Vector step =
      solve_shifted(at.hessian(multipliers, multipliers), -misses, curvature_floor(at));
  const auto nearer = functional.try_expand(at.moved(spread(at, multipliers, step)), depth);
  return nearer && Vector(nearer->gradient(multipliers)).norm() < misses.norm() / 10 ? *nearer : at;
}

}  // namespace

bool surely_symmetric(const Problem& problem, const Expansion& at) {
  // Gamma crosses t only once if its slope, xi'' E phi_yy^2, stays below 1. Where m = 0, E phi_yy^2
  // grows. Where m = L, phi_yy is L times a variance of x, whose mean falls. So its mean square is
  // at most L radius^2 times E phi_yy at the start.
  const double norm = at.point.norm;
  const double radius =
      problem.rows.greatest([](const RowClass& each) { return each.space.radius(); });
  const double steepest =
      at.warm ? problem.inverse_temperature * radius * radius * at.observables.susceptibility
              : at.observables.replicon;
  return step_count(at) == 0 && problem.covariance.at(2, norm) * steepest <= 1 + 1e-9;
}

Optimality test_optimality(Functional& functional, const Saddle& solved, double depth,
                           double negligible) {
  const Problem& problem = functional.problem();
  const Covariance& xi = problem.covariance;
  const Expansion& at = solved.at;
  if (surely_symmetric(problem, at)) return {};
  const double final_replicon =
      at.warm ? kInfinity : 1 - xi.at(2, at.point.norm) * at.observables.replicon;

  Witness witness;
  try {
    witness =
        trace_witness(functional.diffusion(solved.point(), depth), {depth}, 1, 3e-3, negligible);
  } catch (const TooFine&) {
    const double most = noise_share_bound(xi, at);
    return {{most, most / 2}, final_replicon};
  }
  Optimality result{LowerBound(witness, xi, problem.inverse_temperature, 12).concave(0.02),
                    final_replicon};
  result.fit.gap *= kGapCaution;
  // D(chi) is the functional, but for a term at each jump of m that Gamma misses.
  double clock = 0;
  const auto corner = [&](double overlap) {
    const double miss = std::abs(xi.at(1, overlap) - clock);
    return miss > 0 ? miss * std::min(miss / (4 * xi.at(2, overlap)), at.point.norm) : 0;
  };
  double corners = 0;
  double overlap = witness.first_overlap;
  double height = 0;
  for (const Stretch& stretch : witness.stretches) {
    if (stretch.cell.height > height) {
      corners += (stretch.cell.height - height) * corner(overlap);
      result.replicon = std::min(result.replicon, 1 - xi.at(2, overlap) * stretch.slope);
    }
    overlap += stretch.rise;
    clock += stretch.cell.variance;
    height = stretch.cell.height;
  }
  if (at.point.path.meshed()) {  // a break point that is free to move is missed only by rounding
    corners = std::max(corners - height * corner(witness.norm), 0.0);
    result.fit.gap += corners;
    result.fit.expected += corners;
  }
  return result;
}

double Optimality::unexplained(double remainder) const {
  if (fit.gap == kInfinity) return kInfinity;
  const double excess = fit.expected - kGapAllowance * std::max(remainder, 0.0);
  return excess > 0 ? fit.gap * excess / fit.expected : 0;
}

LowerBounds lower_bounds(const Diffusion& diffusion, const Covariance& xi, double negligible,
                         const Resolution& resolution) {
  // Many cells are narrow already, and the work grows faster than their number.
  const int pieces = diffusion.cells.size() < 16 ? 2 : 1;
  const auto at = [&](int fineness) {
    Resolution own = resolution;
    own.depth -= fineness == 1 ? 4 : 0;
    const Witness witness =
        trace_witness(diffusion, own, pieces * fineness, 1e-4 / std::pow(fineness, 3), negligible);
    const int nodes = fineness * std::max(16384 / static_cast<int>(diffusion.cells.size() + 1) /
                                              static_cast<int>(witness.stretches.size()),
                                          8);
    const LowerBound bound(witness, xi, diffusion.parts[0].site.inverse_temperature(), nodes);
    const double monotone = bound.start() - bound.monotone_gap();
    const bool rising = std::ranges::is_sorted(diffusion.cells, {}, &Cell::height);
    return LowerBounds{
        rising ? std::max(monotone, bound.start() - bound.concave(1e-4).gap) : monotone, monotone,
        witness.norm};
  };
  const LowerBounds coarse = at(1);
  const LowerBounds fine = at(2);
  const auto allowed = [&](double first, double second) {
    return second - std::abs(second - first) - 1e-13 * std::abs(second) - negligible;
  };
  return {allowed(coarse.maximum, fine.maximum), allowed(coarse.algorithmic, fine.algorithmic),
          fine.norm};
}

LowerBounds lower_bounds(Functional& functional, const Saddle& solved, double negligible,
                         const Resolution& resolution) {
  const Problem& problem = functional.problem();
  const Expansion at = constrained(functional, solved.point(), resolution.depth - 4);
  const double norm = problem.norm.value_or(at.moments[0]);
  const double overlap = problem.overlap.fixed.value_or(at.moments[1]);
  const double mean = problem.mean.fixed.value_or(at.moments[2]);
  // The witness misses a fixed S, M or v by Newton's residual, and the multipliers price that.
  // At a corner of C the miss is large enough for its square to count too.
  const double price =
      std::abs(at.mu) + problem.covariance.at(2, norm) * at.observables.susceptibility;
  const double missed =
      price * std::abs(norm - at.moments[0]) + std::abs(at.lam * (overlap - at.moments[1])) +
      std::abs((at.rho + problem.field) * (mean - at.moments[2])) +
      std::abs(at.tau * (problem.plain_norm.value_or(0) - at.moments[kPlainNormMoment]));
  const double shift = problem.overlap(overlap) + problem.mean(mean) + problem.field * mean +
                       problem.square(at.moments[kSquareMoment]) + at.observables.gain -
                       problem.norm_penalty(norm) - missed * (1 + missed / at.scale) - at.noise;
  // A vector that is drawn without a look at the noise gains nothing from it.
  const double blind = at.warm ? at.observables.entropy : 0;
  try {
    const LowerBounds noise = lower_bounds(functional.diffusion(at.point, resolution.depth),
                                           problem.covariance, negligible, resolution);
    // The explicit terms were read at the functional's S, which has an error of its own.
    const double mismatch = price * std::abs(noise.norm - at.moments[0]);
    return {std::fmax(noise.maximum - mismatch, blind) + shift,
            std::fmax(noise.algorithmic - mismatch, blind) + shift};
  } catch (const TooFine&) {
    return {blind + shift, blind + shift};
  }
}

double evaluated_upper_bound(Functional& functional, const Saddle& solved) {
  const Expansion coarse = functional.expand(solved.point(), kCertified.depth - 4);
  const Expansion fine = functional.expand(solved.point(), kCertified.depth);
  return fine.value + std::abs(fine.value - coarse.value) + fine.noise + solved.residual;
}

Bracket algorithmic_value(Functional& functional, const Saddle& solved, Bracket value,
                          double lower_bound) {
  const double scale = solved.at.scale;
  const double enough = kAlgorithmicPrecision * scale;
  const Accuracy accuracy{.depth = 22,
                          .tolerance = 1e-8,
                          .iterations = 60,
                          .most_cost = functional.cost() + kAlgorithmicCost};
  Accuracy climb = accuracy;
  climb.iterations = 8;  // S, M and v start close, and each step is a descent
  Bracket bracket{lower_bound, value.upper};
  Point point = solved.point();
  for (int cells = 12;
       cells <= 96 && bracket.lower < value.lower - enough &&
       bracket.upper - bracket.lower > enough && functional.cost() < accuracy.most_cost;
       cells *= 2) {
    try {
      const Point start = graded(functional.problem().covariance, point, cells);
      std::optional<Expansion> first = functional.try_expand(start, accuracy.depth);
      // Many expansions may follow, so each must be cheaper than the witness.
      if (!first || 4 * functional.mixture().stored() > kAlgorithmicResolution.most_numbers) break;
      const Saddle mesh =
          ascend(functional, descend(functional, std::move(*first), accuracy), climb);
      if (!std::isfinite(mesh.value)) break;
      const double reached =
          lower_bounds(functional, mesh, 0.02 * enough, kAlgorithmicResolution).algorithmic;
      bracket.lower = std::max(bracket.lower, reached);
      bracket.upper =
          std::clamp(mesh.value + mesh.error(), std::min(bracket.lower, value.upper), value.upper);
      if (reached < lower_bound && cells > 12) break;  // the witness is too fine
      point = mesh.point();
    } catch (const TooFine&) {
      break;  // the bracket so far holds
    }
  }
  return bracket;
}

}  // namespace pmle::parisi
