#include "inference/spike.hpp"

#include <map>

#include "inference/amp.hpp"
#include "inference/mixture.hpp"

namespace pmle::inference {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

VectorXd copied(std::span<const double> values) {
  return VectorXd::Map(values.data(), std::ssize(values));
}

/// The law of xi = gain scale (truth - origin), seen through fields ~ N(precision xi, precision).
struct Law {
  VectorXd truths, weights;
  double scale = 1;
  bool centred = false;  // whether the origin is the truth's mean, and not 0
  enum class Learning { nothing, weights, weights_and_scale } learning = Learning::nothing;
  VectorXd gains = {};  // one for each row, or none if all are 1

  [[nodiscard]] VectorXd gained(const VectorXd& values) const {
    return gains.size() > 0 ? values.cwiseProduct(gains) : values;
  }

  [[nodiscard]] VectorXd points() const {
    return scale * (truths.array() - (centred ? weights.dot(truths) : 0));
  }
  [[nodiscard]] Posterior posterior(const VectorXd& fields, double precision) const {
    return inference::posterior(
        {weights, points()},
        {gained(fields), MatrixXd::Constant(1, 1, precision), gains.cwiseAbs2()},
        gains.cwiseAbs2());
  }
  /// A step of EM. Each row of `masses` is a weighted posterior.
  void refit(const VectorXd& fields, double precision, const MatrixXd& masses) {
    if (learning == Learning::nothing) return;
    const VectorXd totals = masses.colwise().sum();
    weights = totals / totals.sum();
    if (learning == Learning::weights) return;
    const VectorXd at = points();
    const double power = gained(gained(masses * at.cwiseAbs2())).sum();
    scale *= gained(fields).dot(masses * at) / (precision * power + 1e-300);
  }
};

/// An eigenvector is a fixed point of linear message passing, so it can stand for a past round.
struct Fields {
  Fields(Spike spike, double sign) {
    const auto n = static_cast<double>(spike.vector.size());
    precision = spike.strength * std::max(1 - std::pow(spike.strength, -2), 1 / std::cbrt(n));
    previous = std::copysign(std::sqrt(n * precision), sign) * copied(spike.vector);
    values = spike.strength * previous;
  }

  VectorXd values, previous;
  double precision;
};

class LawDenoiser final : public Denoiser {
 public:
  explicit LawDenoiser(Law law) : law(std::move(law)) {}

  Estimate denoise(const Block& observed, const MatrixXd& noise) override {
    fields = observed;
    precision = noise(0, 0);
    posterior = law.posterior(fields, precision);
    law.refit(fields, precision, posterior.responsibilities);
    return {law.gained(posterior.means), posterior.covariance};
  }

  AmpStart start(const Fields& from) {
    return {denoise(from.values, MatrixXd::Constant(1, 1, from.precision)), from.previous};
  }

  /// `restore` puts back what centring took from the spike.
  AmpResult run(const Operator& matrix, bool restore, AmpStart from, AmpOptions options,
                int threads, Monitor& monitor) {
    const auto product = [&](const Block& x) {
      const VectorXd image =
          copied(matrix.times({x.data(), static_cast<std::size_t>(x.size())}, threads, monitor));
      const double taken = restore ? std::pow(law.gained(x).mean(), 3) : 0;
      return Block(image + law.gained(VectorXd::Constant(x.size(), taken)));
    };
    options.variance = 1.0 / matrix.size();
    return pass_messages({{product, this}}, std::move(from), options, monitor);
  }

  Law law;
  VectorXd fields;
  double precision = 0;
  Posterior posterior;
};

/// On the given points, unless the fields show that the truth lies elsewhere; then on a grid.
Law first_law(const Fields& fields, std::span<const double> points, bool centred,
              const VectorXd& gains) {
  constexpr int kBins = 400, kGrid = 61, kMostSteps = 200;
  constexpr double kMisfit = 10;  // the log-likelihood by which the grid must win
  constexpr double kBinsPerGain = 5;
  // Rows of nearly one field and gain are pooled. Those of a small gain say little of the ends.
  const bool even = gains.size() == 0;
  const VectorXd seen = even ? fields.values : fields.values.cwiseQuotient(gains.cwiseMax(1));
  const double low = seen.minCoeff(), high = seen.maxCoeff();
  std::map<std::pair<int, int>, Eigen::Vector3d> bins;  // the sums of 1, the field and the gain
  for (Eigen::Index i = 0; i < seen.size(); ++i) {
    const double gain = even ? 1 : gains[i];
    const double place = (even ? kBins : kBins / 4.0) * (seen[i] - low) / (high - low + 1e-300);
    const std::pair key{static_cast<int>(place), static_cast<int>(kBinsPerGain * gain)};
    bins.try_emplace(key, Eigen::Vector3d::Zero()).first->second +=
        Eigen::Vector3d(1, fields.values[i], gain);
  }
  Eigen::MatrixX3d sums(bins.size(), 3);
  for (Eigen::Index row = 0; const auto& bin : bins) sums.row(row++) = bin.second;
  const VectorXd counts = sums.col(0), centres = sums.col(1).cwiseQuotient(counts);
  const auto fit = [&](Law& law) {
    if (!even) law.gains = sums.col(2).cwiseQuotient(counts);
    law.weights =
        VectorXd::Constant(law.truths.size(), 1.0 / static_cast<double>(law.truths.size()));
    double total = -1e300;
    for (int step = 0; step < kMostSteps; ++step) {
      const Posterior found = law.posterior(centres, fields.precision);
      law.refit(centres, fields.precision, counts.asDiagonal() * found.responsibilities);
      if (const double before = std::exchange(total, counts.dot(found.log_likelihoods));
          std::abs(total - before) < 1e-4)
        break;
    }
    law.gains = gains;
    return total;
  };
  Law free = {VectorXd::LinSpaced(kGrid, low, high) / fields.precision,
              {},
              1,
              false,
              Law::Learning::weights};
  const double evidence = fit(free);
  if (points.size() < 2) return free;
  const double scale = centred ? (high - low) / (points.back() - points[0])
                               : std::max(-low, high) / std::max(-points[0], points.back());
  Law own = {
      copied(points), {}, scale / fields.precision, centred, Law::Learning::weights_and_scale};
  return evidence - fit(own) > kMisfit ? free : own;
}

/// The cosine's posterior mean, and its variance to first order.
std::pair<double, double> cosine_with(const VectorXd& x, const Law& law, const MatrixXd& chances) {
  const auto n = static_cast<double>(x.size());
  const Eigen::ArrayXd direction = x * std::sqrt(n / x.squaredNorm());
  const Eigen::ArrayXd truths = law.truths / std::sqrt((chances * law.truths.cwiseAbs2()).mean());
  const auto moment = [&](int power) {
    return Eigen::ArrayXd(chances * truths.pow(power).matrix());
  };
  const Eigen::ArrayXd first = moment(1), second = moment(2);
  const double cosine = (direction * first).mean();
  // A row's influence is direction truth - cosine truth^2 / 2.
  const double variance =
      (direction.square() * second - cosine * direction * moment(3) +
       cosine * cosine / 4 * moment(4) - (direction * first - cosine / 2 * second).square())
          .mean();
  return {std::min(std::abs(cosine), 1.0), std::max(variance, 0.0) / n};
}

double error_of(const VectorXd& x, const Law& law, std::span<const double> borders,
                const MatrixXd& chances) {
  const auto group = [&](double value) {
    return std::ranges::lower_bound(borders, value) - borders.begin();
  };
  // A grid is in the units of xi, so it is given the size of x.
  const double unit =
      law.learning == Law::Learning::weights
          ? std::sqrt(x.cwiseAbs2().mean() / law.weights.dot(law.truths.cwiseAbs2()))
          : 1;
  double right = 0;
  for (Eigen::Index atom = 0; atom < chances.cols(); ++atom) {
    const auto own = group(unit * law.truths[atom]);
    for (Eigen::Index i = 0; i < x.size(); ++i) right += group(x[i]) == own ? chances(i, atom) : 0;
  }
  return 1 - right / static_cast<double>(x.size());
}

}  // namespace

SignalPosterior signal_posterior(const Operator& matrix, std::span<const double> atoms,
                                 std::span<const double> weights, Spike spike,
                                 std::span<const double> start, int most_rounds, int threads,
                                 Monitor& monitor) {
  const int n = matrix.size();
  LawDenoiser denoiser({copied(atoms), copied(weights)});
  const double mean = denoiser.law.weights.dot(denoiser.law.truths);
  AmpStart from = {{start.empty() ? VectorXd::Constant(n, mean) : copied(start), {}}};
  if (const Fields up(spike, 1), down(spike, -1); start.empty() && up.precision > mean * mean) {
    const auto evidence = [&](const Fields& fields) {
      return denoiser.law.posterior(fields.values, fields.precision).log_likelihoods.sum();
    };
    from = denoiser.start(evidence(down) > evidence(up) ? down : up);
  }
  const double power = denoiser.law.weights.dot(denoiser.law.truths.cwiseAbs2());
  AmpOptions options = {.most_rounds = most_rounds, .tolerance = 1e-3};
  options.good_enough = [&] { return denoiser.precision <= 1e-9 * power; };  // below the threshold
  const AmpResult end = denoiser.run(matrix, false, std::move(from), options, threads, monitor);

  const VectorXd means = denoiser.posterior.means;
  const VectorXd squares = denoiser.posterior.responsibilities * denoiser.law.truths.cwiseAbs2();
  const VectorXd variances = (squares - means.cwiseAbs2()).cwiseMax(0);
  const double q = denoiser.precision;
  const double pairs = means.dot(denoiser.fields) / 2 - q * squares.sum() / 2 + n * q * q / 4;
  return {{means.begin(), means.end()},
          {variances.begin(), variances.end()},
          denoiser.posterior.log_likelihoods.sum() - pairs,
          end.rounds,
          end.converged};
}

ExpectedAccuracy expected_accuracy(const Operator& matrix, std::span<const Spike> spikes,
                                   std::span<const double> x, std::span<const double> points,
                                   std::span<const double> borders, bool centred,
                                   std::span<const double> gains, int threads, Monitor& monitor) {
  constexpr int kRounds = 40, kAveraged = 20;
  const VectorXd estimate = copied(x);
  for (const Spike& spike : spikes) {
    const Fields fields(spike, copied(spike.vector).dot(estimate));
    LawDenoiser denoiser(first_law(fields, points, centred, copied(gains)));
    const Law& law = denoiser.law;
    const bool on_grid = law.learning == Law::Learning::weights;
    if (on_grid && &spike != &spikes.back()) continue;

    Eigen::ArrayXd cosines(kAveraged), variances(kAveraged), errors(kAveraged);
    int round = 0;
    AmpOptions options = {.most_rounds = kRounds, .tolerance = -1};
    options.good_enough = [&] {
      if (const int place = round++ + kAveraged - kRounds; place >= 0) {
        const MatrixXd& chances = denoiser.posterior.responsibilities;
        std::tie(cosines[place], variances[place]) = cosine_with(estimate, law, chances);
        errors[place] = error_of(estimate, law, borders, chances);
      }
      return false;
    };
    cosines = variances = errors.setConstant(std::numeric_limits<double>::quiet_NaN());
    denoiser.run(matrix, true, denoiser.start(fields), options, threads, monitor);
    const double step = on_grid ? law.truths[1] - law.truths[0] : 0;
    return {spike.strength,
            cosines.mean(),
            variances.mean(),
            (cosines - cosines.mean()).square().mean(),
            step * step / (12 * spike.strength),
            errors.mean()};
  }
  throw std::invalid_argument("no spike was given");
}

}  // namespace pmle::inference
