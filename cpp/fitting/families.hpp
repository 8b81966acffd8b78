#pragma once
#include "fitting/fit.hpp"
#include "fitting/scores.hpp"

// The losses that fit their own scale, and the steps that they share.
namespace pmle::fitting {

constexpr double kEvidence = 6;  // the log-likelihood that a richer model must gain

/// Plain least squares on some entries, and the largest size of one.
struct Bounded {
  PseudoLikelihood plain;
  double peak;
};

/// Least squares whose scores are the residuals around a null, with the variance 1.
struct Residuals {
  PseudoLikelihood target;
  double kurtosis;

  /// So that the spectrum of pure noise ends at 2.
  [[nodiscard]] PseudoLikelihood normalised() const {
    return target.scaled(std::sqrt(target.data.n() / (2 * target.data.pairs())));
  }
};

/// Throws NoInformation if nothing is left.
Residuals standardised(const Bounded& entries, Null null);
/// Throws std::invalid_argument unless 1 / largest < spread < largest.
void require_magnitude(double spread, double largest);

/// The data clipped to [0, 3 medians], if any entry is extreme or negative.
std::optional<Bounded> capped(const PseudoLikelihood& data, const Entries& entries);

Fitted as_fitted(Maximum found, const FitRequest& request);
/// Given the objective's rough size for each row, `unit`, ties fall one way in any units of Y.
Searcher breaking_ties(Searcher searcher, double unit);
/// fit(1) for groups that attract and fit(-1) for those that repel, or the better of the two.
Fitted with_best_sign(std::optional<Pattern> groups, const std::function<Fitted(double)>& fit);

/// even(), which has the mean null; or nothing, if the rows differ by more than noise and groups
/// of unequal size would explain. `residuals` are standardised around the mean, and with_rows()
/// gives them around a null for the rows.
std::optional<Fitted> fit_if_even(const PseudoLikelihood& residuals,
                                  const std::function<PseudoLikelihood()>& with_rows,
                                  std::optional<Pattern> groups,
                                  const std::function<Fitted()>& even);

/// Y = null + snr x x' / sqrt(N) + noise, with the snr fitted together with x.
Fitted fit_squares(const Bounded& entries, FitRequest request);

/// Huber's loss or Cauchy's, with its centre, width and snr from the data. Least squares on the
/// loss's scores finds x and the scale, and then the loss itself is fitted.
Fitted fit_robustly(const PseudoLikelihood& data, FitRequest request);

/// What the block model needs and this request lacks; or null.
const char* block_obstacle(const Observations& data, const FitRequest& request);
Fitted fit_block_model(const PseudoLikelihood& data, FitRequest request);

}  // namespace pmle::fitting
