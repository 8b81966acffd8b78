#pragma once
#include "common/pattern.hpp"
#include "fitting/maximum.hpp"
#include "fitting/nulls.hpp"
#include "operator/eigenpairs.hpp"

namespace pmle::fitting {

/// A loss that fits its own scale; or the target's own, as it is `given`.
enum class Family { given, squares, huber, cauchy, blocks, open };

/// The estimator: as it was asked for, and in an estimate as it was fitted, with nothing open.
struct Settings {
  Family family = Family::open;
  Null null = Null::open;
  std::optional<Pattern> groups = {};  // without one, they attract unless the entries are distances
  std::optional<double> ridge = {};    // without one, the null is fitted jointly with x
  std::string kind = {};               // what the data were taken for, if they chose the model
};

/// The kinds whose entries come from points.
constexpr const char* kGram = "a correlation, covariance or Gram matrix";
constexpr const char* kDistances = "distances (squared)";

/// What the reading of the matrix showed.
struct Entries {
  double least = 0;  // or 0, if that is lower
  double peak = 0;   // the largest size
  bool mostly_zero = false;
  bool zero_diagonal = false;
  bool gram = false;  // whether the diagonal makes the matrix positive semidefinite
};

struct FitRequest {
  Settings settings;
  Searcher searcher;
  Entries entries;
  Eigensolver eigensolver;
  std::vector<Null> row_nulls = {Null::rows};  // what an open null weighs against the mean
};

struct Fitted {
  PseudoLikelihood target;  // for the block model, least squares around the mean
  Settings settings;
  Vector x;
  double value;  // the whole objective
  search::Status status;
  Vector restarts;  // where the runs from random states ended, side by side
  Vector margins;
  std::optional<std::array<double, 3>> affinities = {};  // of the block model
  double kurtosis = 0;  // of the entries around the null of least squares
  /// For a robust loss, the farthest few entries with their rows, if no ordinary noise reaches
  /// them.
  std::vector<std::tuple<int, int, double>> outliers = {};
};

/// Chooses whatever the settings leave open, fits the null and the scale, and finds the maximum.
/// A given loss comes with its null already fitted; for any other, `data` is plain least squares.
Fitted fit(const PseudoLikelihood& data, FitRequest request);

}  // namespace pmle::fitting
